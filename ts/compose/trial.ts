// Where inference cannot give the type of a value at a cut, running the model can.
import type { EditableModel } from "../editable.js";
import { messageOf, OnnxsmithError, quoted } from "../errors.js";
import type { RunOptions } from "../runtime/run.js";
import type { CallOptions, TensorData } from "../types.js";

export interface RunnableModel extends EditableModel {
  run(inputs: Record<string, never>, options: RunOptions): Promise<Record<string, TensorData>>;
}

export interface TrialChoice {
  /** False refuses a cut of unknown type or rank, in place of finding them by a trial run. */
  trialRun?: boolean | undefined;
}

export interface Trial {
  /** In the form of the argument `types`. */
  types: Record<string, string>;
  /** What was found, or why nothing was. */
  warnings: string[];
}

/** One run says nothing of the sizes in another, so they stay open. */
function typeOf(name: string, results: Record<string, TensorData>): string | undefined {
  const [tensor, firstItem] = [results[name], results[`${name}[0]`]];
  if (tensor) return `${tensor.dtype}[${tensor.shape.map(() => "?").join(",")}]`;
  return firstItem && `sequence<${firstItem.dtype}>`;
}

/** A failure is only a warning here: the cut may be possible without these types. */
export async function typesByTrial(
  model: RunnableModel,
  names: string[],
  { signal, onProgress }: CallOptions,
): Promise<Trial> {
  if (names.length === 0) return { types: {}, warnings: [] };
  try {
    const results = await model.run({}, { outputs: names, optimize: false, signal, onProgress });
    const found = names.flatMap((name) => {
      const type = typeOf(name, results);
      return type === undefined ? [] : [[name, type] as const];
    });
    const warnings = found.map(
      ([name, type]) => `${quoted(name)} is declared as ${type}, which a trial run showed and inference could not.`,
    );
    return { types: Object.fromEntries(found), warnings };
  } catch (error) {
    if (!(error instanceof OnnxsmithError) || error.code === "CANCELLED") throw error;
    return { types: {}, warnings: [`A trial run to find the types at the cut failed: ${messageOf(error)}`] };
  }
}

/** Runs `cut` with the trial's types added to those that the user gave, which may be a map or text. */
export async function withTrial<Result>(
  trial: Trial,
  given: unknown,
  cut: (types: unknown) => Promise<Result>,
): Promise<Result> {
  const found = Object.keys(trial.types).length > 0;
  try {
    return await cut(found ? [given ?? [], trial.types].flat() : given);
  } catch (error) {
    if (!(error instanceof OnnxsmithError) || error.code !== "UNSUPPORTED" || found) throw error;
    throw new OnnxsmithError(error.code, [error.message, ...trial.warnings].join(" "), { cause: error });
  }
}
