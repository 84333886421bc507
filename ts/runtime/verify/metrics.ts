// Compares a value of the original with the same value of the edited model.
import type { ValueComparison } from "../../results/verify.js";
import type { TensorData } from "../../types.js";
import { elementsOf, isFloat, sameItems, shapeText } from "../tensors.js";
import type { Element, RunValue } from "../tensors.js";
import { classCount, compareRankings, NOTHING_RANKED } from "./ranking.js";
import type { Ranking } from "./ranking.js";

export interface Tolerances {
  /** Every element must be equal, and of the same type. */
  exact?: boolean;
  /** The error that any element may have. The default is 1e-6. */
  atol?: number;
  /** The further error that a float may have, as a share of its size. The default is 1e-4, or 1e-2 for a float16 value. */
  rtol?: number;
}

type Figures = "problem" | "elements" | "mismatches" | "maxMagnitude" | "maxAbsoluteError" | "maxRelativeError";

/** What comparing has shown, in a form that adds up over trials. */
export interface Tally extends Ranking, Pick<ValueComparison, Figures | "cosineSimilarity"> {
  /** The problem is another shape. */
  reshaped: boolean;
  /** Labels or indices, which are right or wrong and never nearly right. */
  labels: boolean;
  /** The sum of the squared errors. */
  noise: number;
  /** The worst ratio of a large tensor. A small one may lie near zero by chance, so their sums are taken together. */
  leastSnr: number;
  smallSignal: number;
  smallNoise: number;
  /** The sum of large tensors' squared relative errors, each 1 at most, and how many those are. */
  relativeNoise: number;
  relativeCount: number;
}

export const DEFAULT_ATOL = 1e-6;
export const DEFAULT_RTOL = 1e-4;
const DEFAULT_FLOAT16_RTOL = 1e-2;
/** Thirty layers that sum in another order leave about 100 dB, and a few elements off by five times the tolerance. */
const [ROUNDING_SNR, MOST_ROUNDING_ERROR] = [90, 2e-3];
const SCALE_SAMPLES = 4093;
const LARGE_TENSOR = 16;
const LABEL_TYPES = ["bool", "int32", "int64", "uint32", "uint64"];

export const BOTH_NAN = "both models give NaN";

export const NOTHING_COMPARED: Tally = {
  ...NOTHING_RANKED,
  elements: 0,
  mismatches: 0,
  maxMagnitude: null,
  maxAbsoluteError: 0,
  maxRelativeError: 0,
  cosineSimilarity: null,
  reshaped: false,
  labels: false,
  noise: 0,
  leastSnr: Infinity,
  smallSignal: 0,
  smallNoise: 0,
  relativeNoise: 0,
  relativeCount: 0,
};

export const failed = (problem: string): Tally => ({ ...NOTHING_COMPARED, problem });

const snrOf = (signal: number, noise: number): number => (noise === 0 ? Infinity : 10 * Math.log10(signal / noise));

export const signalToNoiseOf = (tally: Tally): number =>
  Math.min(tally.leastSnr, snrOf(tally.smallSignal, tally.smallNoise));

/** Rounded down, so that a ratio under a limit never reads as the limit. */
export const decibels = (ratio: number): string => `${(Math.floor(ratio * 10) / 10).toFixed(1)} dB`;

/**
 * A sum's rounding error follows the size of its terms, not of its result, so an element that happens to be near zero
 * is measured against the size of its neighbours. That is their lower quartile, which huge mask values cannot raise.
 */
function smallestScale(elements: ArrayLike<Element>): number {
  const sizes: number[] = [];
  const step = Math.max(1, elements.length / SCALE_SAMPLES);
  for (let at = 0; at < elements.length; at += step) {
    const size = Math.abs(Number(elements[Math.floor(at)]));
    if (size > 0 && size < Infinity) sizes.push(size);
  }
  return Float64Array.from(sizes).sort()[Math.floor((sizes.length - 1) / 4)] ?? 0;
}

function limitsFor(original: TensorData, edited: TensorData, { exact, atol, rtol }: Tolerances): [number, number] {
  if (exact) return [0, 0];
  const types = [original.dtype, edited.dtype];
  // Neighbouring labels or indices are not nearly the same, however large they are.
  const relative = types.some(isFloat)
    ? (rtol ?? (types.includes("float16") ? DEFAULT_FLOAT16_RTOL : DEFAULT_RTOL))
    : 0;
  return [atol ?? DEFAULT_ATOL, relative];
}

function compareStrings(original: ArrayLike<Element>, edited: ArrayLike<Element>): Tally {
  const mismatches = Array.from(original).filter((text, index) => text !== edited[index]).length;
  return {
    ...(mismatches > 0 ? failed("the strings differ") : NOTHING_COMPARED),
    elements: original.length,
    mismatches,
  };
}

function whyNotFinite(original: number, edited: number): string {
  if (Number.isNaN(original)) return Number.isNaN(edited) ? BOTH_NAN : "the original gives NaN";
  return Number.isNaN(edited) ? "the edited model gives NaN" : "only one model gives an infinity";
}

function compareNumbers(
  original: ArrayLike<Element>,
  edited: ArrayLike<Element>,
  [atol, rtol]: [number, number],
): Tally {
  const tally: Tally = { ...NOTHING_COMPARED, elements: original.length };
  const scale = smallestScale(original);
  let [signal, editedSignal, product, noise, relativeNoise] = [0, 0, 0, 0, 0];
  for (let index = 0; index < original.length; index++) {
    const left = original[index]!;
    const right = edited[index]!;
    const expected = Number(left);
    const actual = Number(right);
    if (!Number.isFinite(expected) || !Number.isFinite(actual)) {
      if (expected === actual) continue;
      tally.mismatches++;
      tally.problem ??= whyNotFinite(expected, actual);
      continue;
    }
    const error = Math.abs(
      typeof left === "bigint" && typeof right === "bigint" ? Number(left - right) : expected - actual,
    );
    tally.maxMagnitude = Math.max(tally.maxMagnitude ?? 0, Math.abs(expected));
    signal += expected * expected;
    editedSignal += actual * actual;
    product += expected * actual;
    if (error === 0) continue;
    const size = Math.max(Math.abs(expected), scale);
    noise += error * error;
    tally.maxAbsoluteError = Math.max(tally.maxAbsoluteError, error);
    tally.maxRelativeError = Math.max(tally.maxRelativeError, size > 0 ? error / size : 1);
    if (error > atol) relativeNoise += Math.min(1, error / size) ** 2;
    if (error > atol + rtol * size) tally.mismatches++;
  }
  const finiteOrNull = (number: number) => (Number.isFinite(number) ? number : null);
  const cosine = product / (Math.sqrt(signal) * Math.sqrt(editedSignal));
  tally.cosineSimilarity = finiteOrNull(noise === 0 && signal > 0 ? 1 : Math.max(-1, Math.min(1, cosine)));
  if (original.length < LARGE_TENSOR) return { ...tally, noise, smallSignal: signal, smallNoise: noise };
  return { ...tally, noise, leastSnr: snrOf(signal, noise), relativeNoise, relativeCount: original.length };
}

export const isToleranceGiven = ({ exact, atol, rtol }: Tolerances): boolean =>
  exact === true || (atol ?? rtol) !== undefined;

function isOnlyRounding(tally: Tally, tolerances: Tolerances): boolean {
  if (isToleranceGiven(tolerances) || tally.problem !== undefined) return false;
  return tally.relativeCount > 0 && tally.leastSnr >= ROUNDING_SNR && tally.maxRelativeError <= MOST_ROUNDING_ERROR;
}

function compareTensors(original: TensorData, edited: TensorData, tolerances: Tolerances, output?: string): Tally {
  if (!sameItems(original.shape, edited.shape)) {
    return { ...failed(`the shape ${shapeText(original.shape)} became ${shapeText(edited.shape)}`), reshaped: true };
  }
  const strings = original.dtype === "string" || edited.dtype === "string";
  if (original.dtype !== edited.dtype && (strings || tolerances.exact)) {
    return failed(`the type ${original.dtype} became ${edited.dtype}`);
  }
  if (strings) return compareStrings(original.data, edited.data);
  const classes = output === undefined ? 0 : classCount(output, original);
  const tally = compareNumbers(elementsOf(original), elementsOf(edited), limitsFor(original, edited, tolerances));
  return {
    ...tally,
    ...(isFloat(original.dtype) && isOnlyRounding(tally, tolerances) && { mismatches: 0 }),
    ...(classes > 0 && compareRankings(original, edited, classes)),
    labels: LABEL_TYPES.includes(original.dtype),
  };
}

function extreme(
  pick: (left: number, right: number) => number,
  left: number | null,
  right: number | null,
): number | null {
  return left === null ? right : pick(left, right ?? left);
}

const SUMS = [
  "elements",
  "mismatches",
  "noise",
  "smallSignal",
  "smallNoise",
  "relativeNoise",
  "relativeCount",
  "ranked",
  "agreeing",
  "clearFlips",
] as const;

/** The worse of each measure, and the sum of each count. */
export function combine(first: Tally, second: Tally): Tally {
  const problem = first.problem ?? second.problem;
  return {
    ...(problem === undefined ? {} : { problem }),
    ...(Object.fromEntries(SUMS.map((key) => [key, first[key] + second[key]])) as Pick<Tally, (typeof SUMS)[number]>),
    reshaped: first.reshaped || second.reshaped,
    labels: first.labels || second.labels,
    maxMagnitude: extreme(Math.max, first.maxMagnitude, second.maxMagnitude),
    maxAbsoluteError: Math.max(first.maxAbsoluteError, second.maxAbsoluteError),
    maxRelativeError: Math.max(first.maxRelativeError, second.maxRelativeError),
    cosineSimilarity: extreme(Math.min, first.cosineSimilarity, second.cosineSimilarity),
    leastSnr: Math.min(first.leastSnr, second.leastSnr),
  };
}

export const combineAll = (all: Tally[]): Tally => all.reduce(combine, NOTHING_COMPARED);

/** For an output, give its name: it may hold scores to rank. */
export function compareValues(original: RunValue, edited: RunValue, tolerances: Tolerances, output?: string): Tally {
  if (Array.isArray(original) !== Array.isArray(edited)) return failed("only one model gives a sequence");
  const [expected, actual] = [[original].flat(), [edited].flat()];
  if (expected.length !== actual.length)
    return failed(`a sequence of ${expected.length} became one of ${actual.length}`);
  return combineAll(expected.map((item, index) => compareTensors(item, actual[index]!, tolerances, output)));
}
