import { statSync } from "node:fs";
import type { Command } from "commander";
import { quoted } from "../../errors.js";
import { stringifyJson } from "../../index.js";
import { writeAtomically } from "../../platform/node/writing.js";
import { declareAs } from "../declared.js";
import { printJson, showProgress } from "../output.js";
import { withModel } from "../reading.js";
import { reportWritten } from "../streaming.js";

function isSameFile(left: string, right: string): boolean {
  const [one, other] = [left, right].map((path) => statSync(path, { throwIfNoEntry: false, bigint: true }));
  return one !== undefined && one.dev === other?.dev && one.ino === other.ino;
}

export function register(program: Command): void {
  const command: Command = program
    .command("outline")
    .argument("<model>", "The model to read.")
    .argument("[out]", "The .json file to write; without it, the outline is printed.");
  const args = declareAs(command, "outline");
  command.action(async (path: string, output: string | undefined) => {
    // An outline cannot be read back, so it must not take a model's place.
    if (output !== undefined && (!/\.json$/i.test(output) || isSameFile(path, output)))
      command.error(`error: ${quoted(output)} must end in .json and not be the model itself`);
    const outline = await withModel(path, (model) => model.query("outline", args(), { onProgress: showProgress }));
    if (output === undefined) return printJson(outline);
    await writeAtomically(output, (write) => Promise.resolve(write(Buffer.from(`${stringifyJson(outline, 2)}\n`))));
    reportWritten(output);
  });
}
