import type { Model } from "../model.js";
import type { DiffResult } from "../results/diff.js";
import type { CallOptions } from "../types.js";

export interface DiffOptions extends CallOptions {
  /** Let nodes, weights and inner values differ in name. */
  ignoreNames?: boolean | undefined;
}

/** Lists what differs between two open models, in structure and weights. */
export async function diff(a: Model, b: Model, { ignoreNames, ...options }: DiffOptions = {}): Promise<DiffResult> {
  const idsOf = async (model: Model): Promise<number[]> => (await model.query<{ ids: number[] }>("nodeIds")).ids;
  // This waits for b's pending edits too.
  const ids = { a: await idsOf(a), b: await idsOf(b) };
  const result = await a.query<DiffResult>("diff", { other: b, ignoreNames }, options);
  // The core compares with a copy of b, so it gives each node's place in its model for an id.
  for (const change of result.nodes) {
    for (const side of ["a", "b"] as const) {
      const node = change[side];
      if (node) node.id = ids[side][node.id] as number;
    }
  }
  return result;
}
