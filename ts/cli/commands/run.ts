import type { Command } from "commander";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { Model, TensorData } from "../../index.js";
import { shapesText } from "../../runtime/messages.js";
import { elementsOf } from "../../runtime/tensors.js";
import { printJson, printMessage, printResult, showProgress } from "../output.js";
import { withModel } from "../reading.js";
import { addInputFlags, type InputFlags } from "../running/flags.js";
import { readInputFiles } from "../running/input_files.js";
import { tensorTable } from "../running/tables.js";
import { writeFiles } from "../streaming.js";

interface RunFlags extends InputFlags {
  outputs?: string[];
  out?: string;
  saveInputs?: string;
  optimize: boolean;
  json?: boolean;
}

type Tensors = Record<string, TensorData>;

async function encodeFor(path: string, tensors: Tensors): Promise<Uint8Array> {
  const { writeNpy, writeNpz } = await import("../../runtime/npz.js");
  if (!/\.npy$/i.test(path)) return writeNpz(tensors);
  const all = Object.values(tensors);
  if (all.length === 1) return writeNpy(all[0]!);
  throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} can hold one array, not ${all.length}. Use a .npz file.`);
}

async function writeArrayFiles(files: [string | undefined, Tensors][]): Promise<void> {
  const encoded: { path: string; bytes: Uint8Array }[] = [];
  for (const [path, tensors] of files)
    if (path !== undefined) encoded.push({ path, bytes: await encodeFor(path, tensors) });
  await writeFiles(encoded);
}

async function run(model: Model, flags: RunFlags): Promise<void> {
  const given = await readInputFiles(flags.inputs, [model]);
  let inputs: Tensors = {};
  const outputs = await model.run(given, { ...flags, onInputs: (used) => (inputs = used), onProgress: showProgress });
  const generated = Object.entries(inputs).filter(([name]) => !Object.hasOwn(given, name));
  if (generated.length > 0)
    printMessage(`Generated ${shapesText(generated.map(([name, { shape }]) => [name, shape]))}`);
  await writeArrayFiles([
    [flags.out, outputs],
    [flags.saveInputs, inputs],
  ]);
  if (!flags.json) return printResult(tensorTable(outputs));
  printJson(
    Object.fromEntries(
      Object.entries(outputs).map(([name, tensor]) => [name, { ...tensor, data: elementsOf(tensor) }]),
    ),
  );
}

export function register(program: Command): void {
  const command = program
    .command("run")
    .helpGroup("Running:")
    .description("Runs a model in ONNX Runtime, on given or generated inputs.")
    .argument("<model>", "The model to run.");
  addInputFlags(command)
    .option("--outputs <value...>", "The values to return: outputs, or any inner ones. (default: the outputs)")
    .option("--out <file>", "Write the results to a .npz file, or a single one to a .npy file.")
    .option("--save-inputs <file>", "Write the inputs, the generated ones too, in the same way.")
    .option("--no-optimize", "Switch off ONNX Runtime's own graph optimizations.")
    .option("--json", "Print every element, as JSON.")
    .action((path: string, flags: RunFlags) => withModel(path, (model) => run(model, flags)));
}
