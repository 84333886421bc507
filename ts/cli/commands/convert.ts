import { extname } from "node:path";
import type { Command } from "commander";
import { quoted } from "../../errors.js";
import type { Model } from "../../index.js";
import type { SavedFile } from "../../types.js";
import { printJson, printMessage, printWarnings } from "../output.js";
import { withModel } from "../reading.js";
import { addSaveFlags, type SaveFlags, saveModel, saveOptionsOf } from "../saving.js";
import { streamToFile } from "../streaming.js";

interface ConvertFlags extends SaveFlags {
  indent?: string;
}

const formats = ["onnx", "json", "onnxtxt", "txtpb"];

async function writeText(model: Model, path: string, format: string, flags: ConvertFlags): Promise<SavedFile[]> {
  const args = { format, indent: flags.indent };
  if (!flags.dryRun) return [await streamToFile(model, "writeText", args, path)];
  printWarnings((await model.produce("writeText", args, { write: () => {} })).warnings);
  printMessage(`Dry run: ${quoted(path)} was not written`);
  return [];
}

export function register(program: Command): void {
  const help = "Converts between .onnx, protobuf JSON (.json) and ONNX text (.onnxtxt), or to protobuf text (.txtpb).";
  const command: Command = program
    .command("convert")
    .helpGroup("Formats:")
    .summary("Converts between binary ONNX, JSON and text.")
    .description(`${help} Text holds its external data in place, and every number exactly.`)
    .argument("<in>", "The model to read.")
    .argument("<out>", "Where to write it; the extension chooses the form.")
    .option("--indent <integer>", "Spaces for each level of JSON; 0 gives one line. (default: 2)");
  addSaveFlags(command).action(async (input: string, output: string, flags: ConvertFlags) => {
    const format = extname(output).slice(1).toLowerCase();
    if (!formats.includes(format))
      command.error(`error: ${quoted(output)} must end in .onnx, .json, .onnxtxt or .txtpb`);
    const { form = "single", dataFile } = saveOptionsOf(flags);
    if (format !== "onnx" && (form !== "single" || dataFile !== undefined))
      command.error("error: only an .onnx file can have a data file");
    const files = await withModel(input, (model) =>
      format === "onnx" ? saveModel(model, output, flags) : writeText(model, output, format, flags),
    );
    if (flags.json) printJson({ files });
  });
}
