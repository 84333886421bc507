import type { SplitArguments } from "../generated/arguments.js";
import type { OperationMethods } from "../generated/methods.js";
import type { SplitManifest, SplitPreview } from "../results/split.js";
import type { OperationOptions } from "../types.js";
import { type RunnableModel, type TrialChoice, typesByTrial, withTrial } from "./trial.js";

export type SplitOptions = SplitArguments & TrialChoice;

/** The chain in running order, as `manifest.parts` lists it. The caller closes these and `otherParts`. */
export interface Parts<Part> extends Array<Part> {
  /** The content of split.json. */
  manifest: SplitManifest;
  /** As `manifest.otherParts` lists them. Only a plan with parts of parts has any. */
  otherParts: Part[];
  warnings: string[];
}

interface PreviewResult {
  manifest: SplitManifest;
  nodeIds: number[][];
  untyped: string[];
}

/** The sources of a plan are looked for among the attachments, and then in the folder. */
async function withSources(model: RunnableModel, args: SplitArguments): Promise<SplitArguments> {
  if (args.plan === undefined || args.sources !== undefined) return args;
  const { sources } = await model.query<{ sources: string[] }>("planSources", { plan: args.plan });
  return { ...args, sources: sources.map((name) => ({ name })) };
}

export async function previewSplit(
  model: RunnableModel,
  given: SplitOptions,
  options: OperationOptions,
): Promise<SplitPreview> {
  const args = { ...given };
  delete args.trialRun;
  const complete = await withSources(model, args);
  const { result, warnings } = await model.produce<PreviewResult>("previewSplit", complete, options);
  const { parts, otherParts = [] } = result.manifest;
  const withIds = [...parts, ...otherParts].map((part, index) => ({ ...part, nodeIds: result.nodeIds[index] ?? [] }));
  return { parts: withIds, untyped: result.untyped, warnings };
}

export async function splitModel<Part>(
  model: Pick<OperationMethods<Part>, "produce"> & RunnableModel,
  { trialRun = true, ...given }: SplitOptions,
  options: OperationOptions,
): Promise<Parts<Part>> {
  const args = await withSources(model, given);
  const untyped = trialRun ? (await previewSplit(model, args, options)).untyped : [];
  const trial = await typesByTrial(model, untyped, options);
  const { result, warnings, models } = await withTrial(trial, args.types, (types) =>
    model.produce<{ manifest: SplitManifest }>("split", { ...args, types }, options),
  );
  const otherParts = models.splice(result.manifest.parts.length);
  return Object.assign(models, { manifest: result.manifest, otherParts, warnings: [...trial.warnings, ...warnings] });
}
