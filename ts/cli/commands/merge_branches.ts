import type { Command } from "commander";
import { mergeBranches } from "../../index.js";
import { declareAs } from "../declared.js";
import { printJson, printResult, printWarnings, showProgress } from "../output.js";
import { withModels } from "../reading.js";
import { addSaveFlags, type SaveFlags, saveModel } from "../saving.js";

export function register(program: Command): void {
  const command = program
    .command("merge-branches")
    .argument("<then>", "The model that runs if the condition is true, such as the decoder with a cache.")
    .argument("<else>", "The model that runs if it is false.")
    .requiredOption("-o, --out <file>", "Where to save the result.");
  const readArguments = declareAs(command, "mergeBranches", ["ifTrue", "ifFalse"]);
  addSaveFlags(command).action((first: string, second: string, flags: SaveFlags & { out: string }) =>
    withModels([first, second], async ([ifTrue, ifFalse]) => {
      const merged = await mergeBranches(ifTrue!, ifFalse!, { ...readArguments(), onProgress: showProgress });
      try {
        const report = merged.mergeReport;
        printWarnings(report.warnings);
        const files = await saveModel(merged, flags.out, flags);
        if (flags.json) printJson({ ...report, files });
        else printResult(["Merged the two models under one If.", ...report.changes].join("\n"));
      } finally {
        merged.close();
      }
    }),
  );
}
