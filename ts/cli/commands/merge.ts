import type { Command } from "commander";
import { mergeModels } from "../../index.js";
import { addConnectFlag } from "../composing.js";
import { declareAs } from "../declared.js";
import { printJson, printResult, printWarnings, showProgress } from "../output.js";
import { withModels } from "../reading.js";
import { wireAsMerged } from "../running/merged_chain.js";
import { addVerifyFlags, requireVerified, type VerifyFlags } from "../running/verify_flag.js";
import { addSaveFlags, type SaveFlags, saveModel } from "../saving.js";
import { partPaths } from "../split_files.js";

interface MergeFlags extends SaveFlags, VerifyFlags {
  out: string;
  connect?: string[];
}

function mergeFiles(given: string[], args: Record<string, unknown>, flags: MergeFlags): Promise<void> {
  const { paths, manifest } = partPaths(given);
  return withModels(paths, async (models) => {
    const merged = await mergeModels(models, { ...args, connect: flags.connect, manifest, onProgress: showProgress });
    try {
      const report = merged.mergeReport;
      printWarnings(report.warnings);
      if (flags.verify) await wireAsMerged(models, report, args.prefixes);
      const verification = await requireVerified(models, [merged], flags);
      const files = await saveModel(merged, flags.out, flags);
      if (flags.json) printJson({ ...report, files, verification });
      else printResult([`Merged ${paths.length} model${paths.length === 1 ? "" : "s"}.`, ...report.changes].join("\n"));
    } finally {
      merged.close();
    }
  });
}

export function register(program: Command): void {
  const command = program
    .command("merge")
    .argument("<models...>", "The models in running order, or a split's split.json.")
    .requiredOption("-o, --out <file>", "Where to save the result.");
  const readArguments = declareAs(command, "merge", ["models", "connect", "inputOrder", "outputOrder"]);
  addVerifyFlags(addSaveFlags(addConnectFlag(command))).action((given: string[], flags: MergeFlags) =>
    mergeFiles(given, readArguments(), flags),
  );
}
