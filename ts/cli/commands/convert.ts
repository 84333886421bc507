import type { Command } from "commander";
import { quoted } from "../../errors.js";
import { textFormatOf } from "../../session/save.js";
import { printJson, printWarnings, showProgress } from "../output.js";
import { withModel } from "../reading.js";
import { parseNumber } from "../running/flags.js";
import { addSaveFlags, type SaveFlags, saveModel, saveOptionsOf } from "../saving.js";

export function register(program: Command): void {
  const help = "Converts between .onnx, protobuf JSON (.json) and ONNX text (.onnxtxt), or to protobuf text (.txtpb).";
  const command: Command = program
    .command("convert")
    .helpGroup("Formats:")
    .summary("Converts between binary ONNX, JSON and text.")
    .description(`${help} Text holds its external data in place, and every number exactly.`)
    .argument("<in>", "The model to read.")
    .argument("<out>", "Where to write it; the extension chooses the form.")
    .option("--indent <integer>", "Spaces for each level of JSON; 0 gives one line. (default: 2)", parseNumber);
  addSaveFlags(command).action(async (input: string, output: string, flags: SaveFlags) => {
    const format = textFormatOf(output);
    if (!format && !/\.onnx$/i.test(output))
      command.error(`error: ${quoted(output)} must end in .onnx, .json, .onnxtxt or .txtpb`);
    const { form = "single", dataFile, maxDataSize } = saveOptionsOf(flags);
    if (format && (form !== "single" || (dataFile ?? maxDataSize) !== undefined))
      command.error("error: only an .onnx file can have a data file");
    const files = await withModel(input, async (model) => {
      if (format && flags.dryRun) {
        // Only writing the text shows what it would refuse or leave out.
        const options = { write: (): void => {}, onProgress: showProgress };
        printWarnings((await model.produce("writeText", { format, indent: flags.indent }, options)).warnings);
      }
      return saveModel(model, output, flags);
    });
    if (flags.json) printJson({ files });
  });
}
