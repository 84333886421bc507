import type { BeforeAndAfter } from "./simplify.js";

export interface QuantizedLayer {
  name: string;
  opType: string;
  /** The value that it makes, which keeps its name. `precisions` takes these. */
  output: string;
  /** Such as "int4 blocks" or "int8 dynamic". */
  form: string;
  /** The number of its weights. */
  weights: number;
  /** Its result's signal-to-noise ratio in decibels, estimated from its own rounding alone. */
  snr: number;
  /** Whether the precision "wide" would be more exact. */
  canWiden: boolean;
}

export interface QuantizeResult {
  tensorBytes: BeforeAndAfter;
  /** In running order. */
  layers: QuantizedLayer[];
  /** The nodes with weights that compute in float. */
  skipped: { name: string; opType: string; output: string; reason: string }[];
}

/** One statistic that quantization measures, and its place in the list of them all. */
export interface QuantizationStatistic {
  /** The values that hold its numbers, once for each time that their scope ran. */
  probes: string[];
  /** "triangle" sums the upper half of a square; "largest" merges falling lists. */
  combine: "sum" | "max" | "largest" | "triangle";
  offset: number;
  length: number;
}
