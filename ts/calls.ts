import { type Produced, withModels } from "./model.js";
import { callUtility } from "./session/calls.js";
import type { OperationOptions } from "./types.js";

/** Runs an operation that needs no model, by name. */
export async function runUtility<Result = unknown>(
  name: string,
  args: object = {},
  options: OperationOptions = {},
): Promise<Produced<Result>> {
  return withModels(await callUtility<Result>(name, args, options));
}
