// What exporters' names say of an input or a dimension. These are guesses: a run that fails on one moves on to the next.
import type { RuntimePort } from "../../results/runtime.js";

export const isMask = (input: RuntimePort): boolean => /mask/i.test(input.name);
export const isCache = (input: RuntimePort): boolean => /past|cache/i.test(input.name) && !isPositions(input);
export const isPositions = (input: RuntimePort): boolean => /position/i.test(input.name);
export const isSegments = (input: RuntimePort): boolean => /token_?type|segment/i.test(input.name);
export const isSampleRate = (input: RuntimePort): boolean => /^sr$|sampl\w*rate/i.test(input.name);

const namesBatch = (symbol: string): boolean => /batch|^(n|b|bs)$/i.test(symbol);
const namesLength = (symbol: string): boolean => /seq|time|len|token|frame|step|sample/i.test(symbol);

/** The symbol on an axis, unless it is one of those that exporters write for any unknown size. */
export function symbolAt(input: RuntimePort, axis: number): string | undefined {
  const size = input.dims?.[axis];
  return typeof size === "string" && !/^(none|\?|-1|)$/i.test(size) ? size : undefined;
}

export type AxisRole = "batch" | "channels" | "spatial" | "length";

export function roleOfAxis(input: RuntimePort, axis: number): AxisRole {
  const symbol = symbolAt(input, axis) ?? "";
  const rank = input.dims?.length ?? 0;
  if (namesBatch(symbol)) return "batch";
  if (namesLength(symbol)) return "length";
  if (axis === 0 && rank > 1) return "batch";
  if (rank < 4 || isCache(input)) return "length";
  return /chan|^c$/i.test(symbol) || (axis === 1 && typeof input.dims?.at(-1) !== "number") ? "channels" : "spatial";
}

/** The settings that text generators take as inputs, with values that agree with each other. */
export const GENERATION_SETTINGS: [RegExp, number][] = [
  [/max_?(length|new_?tokens)/i, 40],
  [/num_?beams/i, 2],
  [/min_?length|num_?return|penalty|temperature/i, 1],
];
