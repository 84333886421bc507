import type { Command } from "commander";
import { mergeModels, type MergeReport, type Model, openModel, type VerifyReport } from "../../index.js";
import { addConnectFlag } from "../composing.js";
import { declareAs } from "../declared.js";
import { printJson, printResult, printWarnings, showProgress } from "../output.js";
import { addVerifyFlags, requireVerified, type VerifyFlags } from "../running/verify_flag.js";
import { addSaveFlags, type SaveFlags, saveModel } from "../saving.js";
import { partPaths } from "../split_files.js";

interface MergeFlags extends SaveFlags, VerifyFlags {
  out: string;
  connect?: string[];
}

/** A chain connects by name, so each pair of unlike names first gets one that nothing else has. */
async function verifyAgainstChain(
  models: Model[],
  merged: Model,
  { connections }: MergeReport,
  flags: MergeFlags,
): Promise<VerifyReport | undefined> {
  if (!flags.verify) return undefined;
  const sourceOf = ({ from, output }: MergeReport["connections"][number]): string => `${output} of model ${from + 1}`;
  const renamed = new Set(connections.filter(({ output, input }) => output !== input).map(sourceOf));
  const pending = new Set(renamed);
  for (const connection of connections) {
    const to = sourceOf(connection);
    if (pending.delete(to)) await models[connection.from]?.renameValue({ from: connection.output, to });
    if (renamed.has(to)) await models[connection.to]?.renameValue({ from: connection.input, to });
  }
  return requireVerified(models, [merged], flags);
}

async function mergeFiles(given: string[], args: object, flags: MergeFlags): Promise<void> {
  const { paths, manifest } = partPaths(given);
  const models: Model[] = [];
  let merged: (Model & { mergeReport: MergeReport }) | undefined;
  try {
    for (const path of paths) models.push(await openModel(path, { onProgress: showProgress }));
    merged = await mergeModels(models, { ...args, connect: flags.connect, manifest, onProgress: showProgress });
    const report = merged.mergeReport;
    printWarnings(report.warnings);
    const verification = await verifyAgainstChain(models, merged, report, flags);
    const files = await saveModel(merged, flags.out, flags);
    if (flags.json) printJson({ ...report, files, verification });
    else printResult([`Merged ${paths.length} model${paths.length === 1 ? "" : "s"}.`, ...report.changes].join("\n"));
  } finally {
    for (const model of [...models, merged]) model?.close();
  }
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
