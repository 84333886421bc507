import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { type Model, runUtility } from "../../index.js";
import { printJson, printResult, printWarnings, showProgress } from "../output.js";
import { addSaveFlags, type SaveFlags, saveModel } from "../saving.js";

interface ConversionFlags extends SaveFlags {
  input?: string[];
  output?: string[];
  shape?: string[];
  type?: string[];
  opset?: string;
  simplify: boolean;
  assumeRanks: boolean;
}

/** TensorFlow's own tools take a list as a,b. Its names hold no commas. */
function namesIn(words: string[] | undefined): string[] | undefined {
  return words?.flatMap((word) => word.split(",")).filter((name) => name.trim() !== "");
}

async function convert(input: string, output: string, flags: ConversionFlags): Promise<void> {
  // The core explains what to do with a SavedModel, once it sees the file inside.
  const savedModel = join(input, "saved_model.pb");
  const args = {
    file: existsSync(savedModel) ? savedModel : input,
    inputs: namesIn(flags.input),
    outputs: namesIn(flags.output),
    // The shell splits an unquoted [1, 3] into words.
    shapes: flags.shape?.join(" "),
    types: flags.type,
    opset: flags.opset,
    simplify: flags.simplify,
    assumeRanks: flags.assumeRanks,
  };
  const { result, warnings, models } = await runUtility<{ summary: string[] }>("fromTensorFlow", args, {
    onProgress: showProgress,
  });
  const model = models[0] as Model;
  try {
    printWarnings(warnings);
    const files = await saveModel(model, output, flags);
    if (flags.json) printJson({ ...result, warnings, files });
    else printResult(result.summary.join("\n"));
  } finally {
    model.close();
  }
}

export function register(program: Command): void {
  const command = program
    .command("from-tensorflow")
    .helpGroup("Formats:")
    .summary("Converts a frozen TensorFlow graph.")
    .description(
      "Converts a frozen TensorFlow graph. Inputs and outputs keep TensorFlow's names (x:0) and layout. " +
        "A tensor is named node:port, or node for port 0.",
    )
    .argument("<in>", "The frozen GraphDef, usually a .pb file.")
    .argument("<out>", "Where to save the ONNX model.")
    .option("--input <name...>", "A tensor to feed; the graph is cut there. (default: the placeholders)")
    .option("--output <name...>", "A tensor to compute. (default: those that nothing reads)")
    .option("--shape <name=dims...>", "An input's shape, such as x=[N,224,224,3].")
    .option("--type <name=type...>", "An input's type, for a cut where the graph does not tell.")
    .option("--opset <version>", "The opset of the result. (default: 14)")
    .option("--no-assume-ranks", "Leave an input without a rank as it is, though ONNX's checker refuses that.")
    .option("--no-simplify", "Keep each operator as it was converted.");
  addSaveFlags(command).action(convert);
}
