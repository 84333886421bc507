import type { Command } from "commander";
import { type Model, profile, type Profile, type Timing } from "../../index.js";
import { shapesText } from "../../runtime/messages.js";
import { printJson, printResult, printWarnings, showProgress } from "../output.js";
import { withModel } from "../reading.js";
import { addInputFlags, type InputFlags, parseNumber } from "../running/flags.js";
import { readInputFiles } from "../running/input_files.js";
import { type SampleFlags, sampleOptions, sampleOptionsFrom } from "../running/sample_flags.js";
import { table } from "../running/tables.js";

interface ProfileFlags extends InputFlags, SampleFlags {
  runs?: number;
  top: number;
  optimize: boolean;
  json?: boolean;
}

const figures = ({ milliseconds, share }: Timing): string[] => [
  milliseconds.toFixed(3),
  `${(100 * share).toFixed(1)}%`,
];

function profileText({ runtime, runs, shapes, milliseconds, operators, nodes }: Profile, top: number): string {
  const build = runtime === "native" ? "onnxruntime-node" : "ONNX Runtime's WebAssembly build, on one thread";
  const slowest = nodes
    .slice(0, Math.max(0, top))
    .map((node) => [node.name || `-> ${node.output}`, node.kernel, ...figures(node)]);
  return [
    table([
      ["Operator", "Nodes", "ms", "Share"],
      ...operators.map((row) => [row.opType, String(row.nodes), ...figures(row)]),
    ]),
    ...(slowest.length > 0 ? [table([["Node", "Runs as", "ms", "Share"], ...slowest])] : []),
    `${milliseconds.toFixed(2)} ms a run on ${shapesText(Object.entries(shapes))}: the mean of ${runs} in ${build}.`,
  ].join("\n\n");
}

async function profileWith(model: Model, flags: ProfileFlags): Promise<void> {
  const inputs = await readInputFiles(flags.inputs, [model]);
  const onWarning = (warning: string) => printWarnings([warning]);
  const result = await profile(model, {
    ...flags,
    ...sampleOptionsFrom(flags),
    inputs,
    onWarning,
    onProgress: showProgress,
  });
  if (flags.json) printJson(result);
  else printResult(profileText(result, flags.top));
}

export function register(program: Command): void {
  const command = program
    .command("profile")
    .helpGroup("Running:")
    .description("Runs a model in ONNX Runtime, and gives the time that each operator and each node takes.")
    .argument("<model>", "The model to run.");
  addInputFlags(command)
    .option("--runs <count>", "How many runs to time, after one to warm up. (default: 5)", parseNumber)
    .option("--top <count>", "How many of the slowest nodes to list.", parseNumber, 10)
    .option("--no-optimize", "Time the nodes as they are written, with none fused or folded away.")
    .option("--json", "Print every node, as JSON.")
    .action((path: string, flags: ProfileFlags) => withModel(path, (model) => profileWith(model, flags)))
    .optionsGroup("Samples:");
  for (const option of sampleOptions()) command.addOption(option);
}
