// What every command of the form `NAME IN OUT` does around its edit.
import type { Command } from "commander";
import { quoted } from "../errors.js";
import type { Model } from "../index.js";
import type { EditReport } from "../types.js";
import { printJson, printMessage, printResult, printWarnings } from "./output.js";
import { withModel } from "./reading.js";
import { addVerifyFlags, requireVerified, type VerifyFlags } from "./running/verify_flag.js";
import { addSaveFlags, requireSavable, type SaveFlags, saveModel } from "./saving.js";

/** Starts an editing command. Add its own flags, then call `finishEditingCommand`. */
export function editingCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .argument("<in>", "The model to read.")
    .argument("<out>", "Where to save it; may be the same file.");
}

function printReport(report: EditReport & { text?: unknown }): void {
  if (typeof report.text === "string") printResult(report.text);
  else printResult(report.changes.length > 0 ? report.changes.join("\n") : `${report.op}: nothing to change.`);
}

export function finishEditingCommand(command: Command, edit: (model: Model) => Promise<EditReport[]>): void {
  addVerifyFlags(addSaveFlags(command)).action((input: string, output: string) =>
    withModel(input, async (model) => {
      const flags = command.opts<SaveFlags & VerifyFlags>();
      printMessage(`Parsed input file ${quoted(input)} of size ${model.size}`);
      const steps = await edit(model);
      printWarnings(steps.flatMap((report) => report.warnings));
      await requireSavable(model, flags);
      const verification = flags.verify
        ? await withModel(input, (original) => requireVerified([original], [model], flags))
        : undefined;
      const files = await saveModel(model, output, flags);
      if (flags.json) printJson({ steps, files, ...(verification && { verification }) });
      else steps.forEach(printReport);
    }),
  );
}
