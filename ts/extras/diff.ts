import type { Model } from "../model.js";
import type { DiffResult } from "../results/diff.js";
import type { CallOptions } from "../types.js";

export interface DiffOptions extends CallOptions {
  /** Let nodes, weights and inner values differ in name. */
  ignoreNames?: boolean | undefined;
}

/** Lists what differs between two open models, in structure and weights. */
export async function diff(a: Model, b: Model, { ignoreNames, ...options }: DiffOptions = {}): Promise<DiffResult> {
  // This waits for b's pending edits too.
  const { ids } = await b.query<{ ids: number[] }>("nodeIds");
  return a.query<DiffResult>("diff", { other: b, otherIds: ids, ignoreNames }, options);
}
