import type { Command } from "commander";
import { mergeModels, type MergeReport, type Model, runUtility, type VerifyReport } from "../../index.js";
import { addConnectFlag } from "../composing.js";
import { declareAs } from "../declared.js";
import { printJson, printResult, printWarnings, showProgress } from "../output.js";
import { withModels } from "../reading.js";
import { addVerifyFlags, requireVerified, type VerifyFlags } from "../running/verify_flag.js";
import { addSaveFlags, type SaveFlags, saveModel } from "../saving.js";
import { partPaths } from "../split_files.js";

interface MergeFlags extends SaveFlags, VerifyFlags {
  out: string;
  connect?: string[];
}

/** A chain connects by name alone, so the core renames copies of the models until that gives the merge's wiring. */
async function verifyMerge(
  models: Model[],
  merged: Model & { mergeReport: MergeReport },
  prefixes: unknown,
  flags: VerifyFlags,
): Promise<VerifyReport | undefined> {
  const chain = await runUtility("chainAsMerged", { models, connections: merged.mergeReport.connections, prefixes });
  try {
    return await requireVerified(chain.models, [merged], flags);
  } finally {
    for (const model of chain.models) model.close();
  }
}

async function mergeFiles(given: string[], args: Record<string, unknown>, flags: MergeFlags): Promise<void> {
  const { paths, manifest } = await partPaths(given);
  return withModels(paths, async (models) => {
    const merged = await mergeModels(models, { ...args, connect: flags.connect, manifest, onProgress: showProgress });
    try {
      const report = merged.mergeReport;
      printWarnings(report.warnings);
      const verification = flags.verify ? await verifyMerge(models, merged, args.prefixes, flags) : undefined;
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
  const readArguments = declareAs(command, "merge", ["models", "connect", "manifest"]);
  addVerifyFlags(addSaveFlags(addConnectFlag(command))).action((given: string[], flags: MergeFlags) =>
    mergeFiles(given, readArguments(), flags),
  );
}
