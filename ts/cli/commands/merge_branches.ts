import type { Command } from "commander";
import { mergeBranches, type Model, type VerifyReport } from "../../index.js";
import { declareAs } from "../declared.js";
import { printJson, printMessage, printResult, printWarnings, showProgress } from "../output.js";
import { withModels } from "../reading.js";
import { addVerifyFlags, requireVerified, type VerifyFlags } from "../running/verify_flag.js";
import { addSaveFlags, type SaveFlags, saveModel } from "../saving.js";

interface BranchFlags extends SaveFlags, VerifyFlags {
  out: string;
}

/** Compares the merged model with each source, under the condition that chooses it. */
async function verifyBranches(sources: Model[], merged: Model, flags: BranchFlags): Promise<object> {
  const condition = (await merged.info()).inputs.at(-1)!.name;
  const check = async (source: Model, value: boolean): Promise<VerifyReport | undefined> => {
    printMessage(`The branch for ${value}:`);
    const branch = await merged.copy();
    try {
      // The other branch's outputs are empty here, and the source may have inner values of those names.
      await branch.removeOutputs({ keep: (await source.info()).outputs.map(({ name }) => name) });
      return await requireVerified([source], [branch], flags, { [condition]: [value] });
    } finally {
      branch.close();
    }
  };
  return { ifTrue: await check(sources[0]!, true), ifFalse: await check(sources[1]!, false) };
}

export function register(program: Command): void {
  const command = program
    .command("merge-branches")
    .argument("<then>", "The model that runs if the condition is true, such as the decoder with a cache.")
    .argument("<else>", "The model that runs if it is false.")
    .requiredOption("-o, --out <file>", "Where to save the result.");
  const readArguments = declareAs(command, "mergeBranches", ["ifTrue", "ifFalse"]);
  addVerifyFlags(addSaveFlags(command)).action((first: string, second: string, flags: BranchFlags) =>
    withModels([first, second], async (sources) => {
      const merged = await mergeBranches(sources[0]!, sources[1]!, { ...readArguments(), onProgress: showProgress });
      try {
        const report = merged.mergeReport;
        printWarnings(report.warnings);
        const verification = flags.verify ? await verifyBranches(sources, merged, flags) : undefined;
        const files = await saveModel(merged, flags.out, flags);
        if (flags.json) printJson({ ...report, files, verification });
        else printResult(["Merged the two models under one If.", ...report.changes].join("\n"));
      } finally {
        merged.close();
      }
    }),
  );
}
