// Running operations, with the files and models that their arguments name.
import { platform } from "#platform";
import { Attachments, type ModelAccess } from "./core/attachments.js";
import { nameOf } from "./core/inputs.js";
import { encodeForCore } from "./core/json.js";
import { freezePlan } from "./core/plan.js";
import { Session } from "./core/session.js";
import { Model } from "./model.js";
import { openFrozen, openModel } from "./open.js";
import type { EditReport, FileInput, OperationOptions, Recipe } from "./types.js";

/** All that a query, a producer or a utility gives. The caller closes the models. */
export interface Produced<Result = unknown> {
  result: Result;
  warnings: string[];
  models: Model[];
}

const modelAccess: ModelAccess = {
  nameOf: (value) => (value instanceof Model ? value.name : undefined),
  async snapshot(input, { signal, onProgress, folder, attachments }) {
    if (input instanceof Model) return input.snapshot({ signal, onProgress });
    const file = typeof input === "string" ? platform.inFolder(input, folder) : (input as FileInput);
    const externalData = Array.isArray(attachments) ? (attachments as readonly File[]) : undefined;
    const model = await openModel(file, { name: nameOf(file, "model.onnx"), externalData, signal, onProgress });
    try {
      return await model.snapshot({ signal, onProgress });
    } finally {
      model.close();
    }
  },
};

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A malformed recipe is passed on as it is, for the core to refuse. */
async function recipeText(
  session: Session,
  recipe: unknown,
  attachments: Attachments,
  options: OperationOptions,
): Promise<string> {
  if (typeof recipe === "string") {
    const named = await session.takeTurn(options, (turn) => turn.send("attachmentsOf", { recipe }));
    for (const reference of named) await attachments.add(reference, reference.isModel);
    return recipe;
  }
  if (!isObject(recipe) || !Array.isArray(recipe.steps)) return encodeForCore(recipe);
  const steps: unknown[] = [];
  for (const step of recipe.steps as unknown[])
    steps.push(isObject(step) ? await attachments.replaceIn(step.op, step) : step);
  return encodeForCore({ ...recipe, steps });
}

/** @internal */
export async function applyRecipe(
  session: Session,
  recipe: Recipe | string,
  options: OperationOptions,
): Promise<EditReport[]> {
  const attachments = new Attachments(modelAccess, options, typeof recipe !== "string");
  try {
    const text = await recipeText(session, recipe, attachments, options);
    return await session.takeTurn(options, (turn) => turn.send("apply", { recipe: text, ...attachments.lend(turn) }));
  } finally {
    attachments.release();
  }
}

/** @internal */
export async function runUnrecorded<Result>(
  session: Session,
  method: "query" | "utility",
  name: string,
  given: object,
  options: OperationOptions,
): Promise<Produced<Result>> {
  const attachments = new Attachments(modelAccess, options, false);
  const models: Model[] = [];
  try {
    const args = isObject(given) ? await attachments.replaceIn(name, given) : given;
    return await session.takeTurn(options, async (turn) => {
      const { result, warnings, produced } = await turn.send(method, { name, args, ...attachments.lend(turn) });
      for (const { name: fileName, plan } of produced)
        models.push(await openFrozen(await freezePlan(turn, plan, fileName)));
      return { result: result as Result, warnings, models };
    });
  } catch (error) {
    for (const model of models) model.close();
    throw error;
  } finally {
    attachments.release();
  }
}

const idleMilliseconds = 2000;
let shared: { session: Session; calls: number; timer?: ReturnType<typeof setTimeout> } | undefined;

/** Runs an operation that needs no model, by name. */
export async function runUtility<Result = unknown>(
  name: string,
  args: object = {},
  options: OperationOptions = {},
): Promise<Produced<Result>> {
  // Calls in quick succession share an instance. It is then dropped, since its heap never shrinks.
  const current = (shared ??= { session: new Session(), calls: 0 });
  clearTimeout(current.timer);
  current.calls++;
  try {
    return await runUnrecorded<Result>(current.session, "utility", name, args, options);
  } finally {
    if (--current.calls === 0) {
      current.timer = setTimeout(() => {
        shared = undefined;
        current.session.close();
      }, idleMilliseconds);
      (current.timer as { unref?: () => void }).unref?.();
    }
  }
}
