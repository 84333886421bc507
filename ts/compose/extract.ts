import type { ExtractArguments } from "../generated/arguments.js";
import type { EditReport, OperationOptions } from "../types.js";
import { type RunnableModel, type TrialChoice, typesByTrial, withTrial } from "./trial.js";

export type ExtractOptions = ExtractArguments & TrialChoice;

/** The recorded step holds the types that the trial found, so replaying it runs nothing. */
export async function extractWithTrial(
  model: RunnableModel,
  { trialRun = true, ...args }: ExtractOptions,
  options: OperationOptions,
): Promise<EditReport> {
  const untyped = trialRun ? (await model.query<{ untyped: string[] }>("previewExtract", args, options)).untyped : [];
  const trial = await typesByTrial(model, untyped, options);
  const reports = await withTrial(trial, args.types, (types) =>
    model.apply({ version: 1, steps: [{ ...args, types, op: "extract" }] }, options),
  );
  const report = reports[0] as EditReport;
  return { ...report, warnings: [...trial.warnings, ...report.warnings] };
}
