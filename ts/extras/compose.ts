import { runUtility } from "../calls.js";
import type { JoinArguments } from "../generated/arguments.js";
import type { Model } from "../model.js";
import type { MergeReport, SplitManifest } from "../results/split.js";
import type { CallOptions, ModelArgument } from "../types.js";

export type { ExtractOptions } from "../compose/extract.js";
export { parseSplitManifest } from "../compose/manifest.js";
export type { SplitOptions } from "../compose/split.js";

export interface MergeOptions extends Omit<JoinArguments, "model" | "position">, CallOptions {
  /** Connect nothing by name. */
  sideBySide?: boolean | undefined;
  /** The record of the split that the models came from, or its text, to restore the graph's name and the order of its interface. */
  manifest?: SplitManifest | string | undefined;
}

/**
 * Makes one model of several, which are given in running order and stay as they are. Without `connect`, an output feeds
 * every later input of the same name. The result of `model.split` brings its own manifest.
 */
export async function mergeModels(
  models: readonly ModelArgument[] & { manifest?: SplitManifest },
  { signal, onProgress, manifest = models.manifest, ...args }: MergeOptions = {},
): Promise<Model & { mergeReport: MergeReport }> {
  const merged = await runUtility<MergeReport>("merge", { ...args, manifest, models }, { signal, onProgress });
  return Object.assign(merged.models[0] as Model, { mergeReport: { ...merged.result, warnings: merged.warnings } });
}

export interface MergeBranchesOptions extends CallOptions {
  /** The name of the new bool input of shape [1]. Default: "use_cache_branch". */
  condition?: string | undefined;
}

/** Makes one model in which an If runs either of two, and equal weights are stored once. The two stay as they are. */
export async function mergeBranches(
  ifTrue: ModelArgument,
  ifFalse: ModelArgument,
  { condition, ...options }: MergeBranchesOptions = {},
): Promise<Model & { mergeReport: Omit<MergeReport, "connections"> }> {
  const args = { ifTrue, ifFalse, condition };
  const { models, result, warnings } = await runUtility<{ changes: string[] }>("mergeBranches", args, options);
  return Object.assign(models[0] as Model, { mergeReport: { ...result, warnings } });
}
