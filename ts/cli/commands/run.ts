import { basename, extname, join } from "node:path";
import type { Command } from "commander";
import { OnnxsmithError, quoted } from "../../errors.js";
import { type Model, readSamples, type RunOptions, stringifyJson, type TensorData } from "../../index.js";
import { isFolder, makeFolder } from "../../platform/node/folders.js";
import { naming, shapesText } from "../../runtime/messages.js";
import { elementsOf } from "../../runtime/tensors.js";
import { printJson, printMessage, printResult, printWarnings, showProgress } from "../output.js";
import { withModel } from "../reading.js";
import { addInputFlags, type InputFlags } from "../running/flags.js";
import { readInputFiles } from "../running/input_files.js";
import { type SampleFlags, sampleOptions, sampleOptionsFrom } from "../running/sample_flags.js";
import { tensorTable } from "../running/tables.js";
import { writeFiles } from "../streaming.js";

interface RunFlags extends InputFlags, SampleFlags {
  outputs?: string[];
  out?: string;
  saveInputs?: string;
  optimize: boolean;
  roundFloat16?: boolean;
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

function toJson(outputs: Tensors): object {
  return Object.fromEntries(
    Object.entries(outputs).map(([name, tensor]) => [name, { ...tensor, data: elementsOf(tensor) }]),
  );
}

function warnOnce(): (warning: string) => void {
  const said = new Set<string>();
  return (warning) => {
    if (!said.has(warning)) printWarnings([warning]);
    said.add(warning);
  };
}

async function runAndWrite(
  model: Model,
  given: Tensors,
  options: RunOptions,
  files: Pick<RunFlags, "out" | "saveInputs">,
): Promise<Tensors> {
  let inputs: Tensors = {};
  const outputs = await model.run(given, { ...options, onInputs: (used) => (inputs = used) });
  const generated = Object.entries(inputs).filter(([name]) => !Object.hasOwn(given, name));
  if (generated.length > 0 && !options.samples)
    printMessage(`Generated ${shapesText(generated.map(([name, { shape }]) => [name, shape]))}`);
  await writeArrayFiles([
    [files.out, outputs],
    [files.saveInputs, inputs],
  ]);
  return outputs;
}

/** A folder gets a file for each sample, named after it. */
function fileNamer(): (sample: string) => string {
  const taken = new Set<string>();
  return (sample) => {
    const stem = basename(sample, extname(sample));
    let name = stem;
    for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${stem}-${number}`;
    taken.add(name.toLowerCase());
    return `${name}.npz`;
  };
}

async function runEach(model: Model, given: Tensors, flags: RunFlags, options: RunOptions): Promise<void> {
  const folders = [flags.out, flags.saveInputs];
  const file = folders.find((path) => path !== undefined && /\.np[yz]$/i.test(path));
  if (file !== undefined)
    throw new OnnxsmithError(
      "BAD_ARGUMENT",
      `Several samples need a folder for their results, and ${quoted(file)} names a file.`,
    );
  const { samples, image, sampleRate, sampleInput, ...rest } = options;
  const nameFor = fileNamer();
  for await (const { name, inputs } of readSamples(model, {
    ...rest,
    samples: samples!,
    image,
    sampleRate,
    sampleInput,
    inputs: given,
  })) {
    const fileName = nameFor(name);
    const [out, saveInputs] = folders.map((folder) => folder && join(folder, fileName));
    for (const folder of folders) if (folder) makeFolder(folder);
    const outputs = await naming(name, () => runAndWrite(model, inputs, rest, { out, saveInputs }));
    if (flags.json) printResult(stringifyJson({ sample: name, outputs: toJson(outputs) }));
    else printResult(`${quoted(name)}\n${tensorTable(outputs)}\n\n`);
  }
}

async function run(model: Model, flags: RunFlags): Promise<void> {
  const given = await readInputFiles(flags.inputs, [model]);
  const options = { ...flags, ...sampleOptionsFrom(flags), onWarning: warnOnce(), onProgress: showProgress };
  const [first, second] = flags.samples ?? [];
  if (second !== undefined || (first !== undefined && isFolder(first))) return runEach(model, given, flags, options);
  const outputs = await runAndWrite(model, given, options, flags);
  if (flags.json) printJson(toJson(outputs));
  else printResult(tensorTable(outputs));
}

export function register(program: Command): void {
  const command = program
    .command("run")
    .helpGroup("Running:")
    .description("Runs a model in ONNX Runtime, on given or generated inputs.")
    .argument("<model>", "The model to run.");
  addInputFlags(command)
    .option("--outputs <value...>", "The values to return: outputs, or any inner ones. (default: the outputs)")
    .option(
      "--out <file>",
      "Write the results to a .npz file, or a single one to a .npy file; for several samples, to a folder.",
    )
    .option("--save-inputs <file>", "Write the inputs, the generated ones too, in the same way.")
    .option("--no-optimize", "Switch off ONNX Runtime's own graph optimizations.")
    .option("--round-float16", "Round each float16 value as a GPU does.")
    .option("--json", "Print every element, as JSON.")
    .action((path: string, flags: RunFlags) => withModel(path, (model) => run(model, flags)))
    .optionsGroup("Samples:");
  for (const option of sampleOptions()) command.addOption(option);
}
