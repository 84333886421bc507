// Whether two classifiers put the same class first.
import type { TensorData } from "../../types.js";
import { elementsOf, isFloat } from "../tensors.js";

export interface Ranking {
  /** Rows of scores, and those in which the same class comes first. */
  ranked: number;
  agreeing: number;
  /** Rows in which the original gave the edited model's choice a clearly lower score. */
  clearFlips: number;
}

export const NOTHING_RANKED: Ranking = { ranked: 0, agreeing: 0, clearFlips: 0 };
/** As a share of the distance between a row's least and greatest score. */
const CLEAR_LEAD = 0.25;

/** How many classes an output has scores for, going by its name and its shape; 0 if it seems to hold no such scores. */
export function classCount(name: string, { dtype, shape }: TensorData): number {
  if (!isFloat(dtype) || /embed|hidden|pool|feat|box|state|audio|wav/i.test(name)) return 0;
  const inRows = shape.length >= 2 && shape.slice(2).every((size) => size === 1);
  const count = inRows ? shape[1]! : /logit|prob/i.test(name) && shape.length <= 3 ? (shape.at(-1) ?? 0) : 0;
  return count > 1 ? count : 0;
}

export function compareRankings(original: TensorData, edited: TensorData, classes: number): Ranking {
  const ranking = { ...NOTHING_RANKED };
  const [expected, actual] = [original, edited].map(elementsOf) as [Float32Array, Float32Array];
  for (let start = 0; start < expected.length; start += classes) {
    let [best, worst, chosen] = [start, start, start];
    for (let at = start + 1; at < start + classes; at++) {
      if (expected[at]! > expected[best]!) best = at;
      if (expected[at]! < expected[worst]!) worst = at;
      if (actual[at]! > actual[chosen]!) chosen = at;
    }
    const lead = expected[best]! - expected[chosen]!;
    ranking.ranked++;
    if (!(lead > 0)) ranking.agreeing++;
    // Of two scores the lead is the whole distance, however small.
    else if (classes > 4 && lead > CLEAR_LEAD * (expected[best]! - expected[worst]!)) ranking.clearFlips++;
  }
  return ranking;
}
