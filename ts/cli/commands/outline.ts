import type { Command } from "commander";
import { quoted } from "../../errors.js";
import { stringifyJson } from "../../index.js";
import { declareAs } from "../declared.js";
import { printJson, showProgress } from "../output.js";
import { withModel } from "../reading.js";
import { writeFiles } from "../streaming.js";

export function register(program: Command): void {
  const command: Command = program
    .command("outline")
    .argument("<model>", "The model to read.")
    .argument("[out]", "The .json file to write; without it, the outline is printed.");
  const args = declareAs(command, "outline");
  command.action(async (path: string, output: string | undefined) => {
    if (output !== undefined && !/\.json$/i.test(output)) command.error(`error: ${quoted(output)} must end in .json`);
    const outline = await withModel(path, (model) => model.query("outline", args(), { onProgress: showProgress }));
    if (output === undefined) return printJson(outline);
    await writeFiles([{ path: output, bytes: Buffer.from(`${stringifyJson(outline, 2)}\n`) }]);
  });
}
