import { type Command, Option } from "commander";
import { type Model, verify, type VerifyOptions } from "../../index.js";
import { printJson, printMessage, printResult, showProgress } from "../output.js";
import { withModels } from "../reading.js";
import { addInputFlags, comparisonOptions, type InputFlags, parseNumber } from "../running/flags.js";
import { readInputFiles } from "../running/input_files.js";
import { type SampleFlags, sampleOptions, sampleOptionsFrom } from "../running/sample_flags.js";
import { reportText, verdictText } from "../running/tables.js";
import { partPaths } from "../split_files.js";

type VerifyCommandFlags = Omit<VerifyOptions, "inputs" | "samples"> & InputFlags & SampleFlags & { json?: boolean };

async function verifyChains(original: Model[], edited: Model[], flags: VerifyCommandFlags): Promise<void> {
  const inputs = await readInputFiles(flags.inputs, original);
  const report = await verify(original, edited, {
    ...flags,
    ...sampleOptionsFrom(flags),
    inputs,
    onProgress: showProgress,
  });
  const details = reportText(report);
  if (flags.json) printJson(report);
  else if (details) printResult(details);
  (report.ok && !flags.json ? printResult : printMessage)(verdictText(report));
  if (!report.ok) process.exitCode = 1;
}

async function verifyFiles(originalPath: string, editedPaths: string[], flags: VerifyCommandFlags): Promise<void> {
  const [first, second] = [await partPaths([originalPath]), await partPaths(editedPaths)];
  return withModels(first.paths, (original) =>
    withModels(second.paths, (edited) => verifyChains(original, edited, flags)),
  );
}

export function register(program: Command): void {
  const command = program
    .command("verify")
    .helpGroup("Running:")
    .summary("Runs two models on the same inputs and compares the results.")
    .description(
      "Runs two models on the same inputs and compares the results, at several sizes of each dynamic dimension. " +
        "The status is 1 if they differ, or if they could not be compared.",
    )
    .argument("<original>", "The model that is taken to be right.")
    .argument("<edited...>", "The other model; or parts, which run as a chain; or a split's split.json.")
    .addOption(
      new Option("--exact", "Every element must be equal.").conflicts(["atol", "rtol", "minSnr", "minAgreement"]),
    );
  for (const option of comparisonOptions()) command.addOption(option);
  addInputFlags(command)
    .option("--trials <count>", "How many sets of inputs to try. (default: 3, or every sample)", parseNumber)
    .option("--tokens <count>", "For a decoder: how many tokens to generate with its cache. (default: 8)", parseNumber)
    .option("--layers", "Compare every inner value: for debugging a quantized or float16 model.")
    .option("--optimize", "Compare only with ONNX Runtime's own graph optimizations.")
    .option("--no-optimize", "Compare only without them. (default: with them, and on a difference without)")
    .addOption(
      new Option(
        "--batch <model>",
        "Which model may run a batch against the other's single runs. (default: either)",
      ).choices(["either", "edited", "never"]),
    )
    .option("--json", "Report as JSON.")
    .action(verifyFiles)
    .optionsGroup("Samples:");
  for (const option of sampleOptions()) command.addOption(option);
}
