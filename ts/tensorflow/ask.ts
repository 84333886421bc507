import { runUtility } from "../calls.js";
import type { CallOptions } from "../types.js";

/** Runs one of the utilities in src/tensorflow/, and gives its answer. */
export async function ask<Value>(name: string, args: object = {}, options: CallOptions = {}): Promise<Value> {
  return (await runUtility<{ value: Value }>(name, args, options)).result.value;
}
