// Running operations, with the files and models that their arguments name.
import { encodeForCore } from "../core/json.js";
import type { EditReport, OperationOptions, Products, Recipe } from "../types.js";
import { Attachments } from "./attachments.js";
import { freezePlan } from "./files.js";
import { type LoadedModel, loadFiles } from "./loaded.js";
import { Session } from "./session.js";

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

export async function applyRecipe(
  session: Session,
  recipe: Recipe | string,
  options: OperationOptions,
): Promise<EditReport[]> {
  const attachments = new Attachments(options, typeof recipe !== "string");
  try {
    const text = await recipeText(session, recipe, attachments, options);
    return await session.takeTurn(options, (turn) => turn.send("apply", { recipe: text, ...attachments.lend(turn) }));
  } finally {
    attachments.release();
  }
}

export async function runUnrecorded<Result>(
  session: Session,
  method: "query" | "utility",
  name: string,
  given: object,
  options: OperationOptions,
): Promise<Products<Result, LoadedModel>> {
  const attachments = new Attachments(options, false);
  const models: LoadedModel[] = [];
  try {
    const args = isObject(given) ? await attachments.replaceIn(name, given) : given;
    return await session.takeTurn(options, async (turn) => {
      const { result, warnings, produced } = await turn.send(method, { name, args, ...attachments.lend(turn) });
      for (const { name: fileName, plan, addedErrors } of produced)
        models.push(await loadFiles({ ...(await freezePlan(turn, plan, fileName)), inheritedErrors: addedErrors }));
      return { result: result as Result, warnings, models };
    });
  } catch (error) {
    for (const model of models) model.session.close();
    throw error;
  } finally {
    attachments.release();
  }
}

const idleMilliseconds = 2000;
let shared: { session: Session; calls: number; timer?: ReturnType<typeof setTimeout> } | undefined;

/** Runs an operation that needs no model, by name. */
export async function callUtility<Result = unknown>(
  name: string,
  args: object = {},
  options: OperationOptions = {},
): Promise<Products<Result, LoadedModel>> {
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
