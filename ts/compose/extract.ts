import type { ExtractArguments } from "../generated/arguments.js";
import type { EditReport, OperationOptions, RecipeStep } from "../types.js";
import { type RunnableModel, type Trial, type TrialChoice, typesByTrial, withTrial } from "./trial.js";

export type ExtractOptions = ExtractArguments & TrialChoice;

async function tryExtract(model: RunnableModel, args: object, options: OperationOptions): Promise<Trial> {
  return typesByTrial(
    model,
    (await model.query<{ untyped: string[] }>("previewExtract", args, options)).untyped,
    options,
  );
}

export async function completeStep(
  model: RunnableModel,
  step: RecipeStep,
  options: OperationOptions,
): Promise<{ step: RecipeStep; warnings: string[] }> {
  const { op, ...args } = step;
  if (op !== "extract") return { step, warnings: [] };
  const trial = await tryExtract(model, args, options);
  const completed = await withTrial(trial, (args as ExtractArguments).types, (types) =>
    Promise.resolve({ ...step, types }),
  );
  return { step: completed, warnings: trial.warnings };
}

/** The recorded step holds the types that the trial found, so replaying it runs nothing. */
export async function extractWithTrial(
  model: RunnableModel,
  { trialRun = true, ...args }: ExtractOptions,
  options: OperationOptions,
): Promise<EditReport> {
  const trial = trialRun ? await tryExtract(model, args, options) : { types: {}, warnings: [] };
  const reports = await withTrial(trial, args.types, (types) =>
    model.apply({ version: 1, steps: [{ ...args, types, op: "extract" }] }, options),
  );
  const report = reports[0] as EditReport;
  return { ...report, warnings: [...trial.warnings, ...report.warnings] };
}
