// Compares a value of the original with the same value of the edited model.
import type { ValueComparison } from "../../results/verify.js";
import type { TensorData } from "../../types.js";
import { elementsOf, isFloat, sameItems, shapeText } from "../tensors.js";
import type { Element, RunValue } from "../tensors.js";

export interface Tolerances {
  /** Every element must be equal, and of the same type. */
  exact?: boolean;
  /** The error that any element may have. The default is 1e-6. */
  atol?: number;
  /** The further error that a float may have, as a share of its size. The default is 1e-4, or 1e-2 for float16. */
  rtol?: number;
}

export type Measures = Omit<ValueComparison, "name" | "editedName" | "opType">;

export const DEFAULT_ATOL = 1e-6;
const DEFAULT_RTOL = 1e-4;
const DEFAULT_FLOAT16_RTOL = 1e-2;
const SCALE_SAMPLES = 4093;

export const BOTH_NAN = "both models give NaN";

export const NOTHING_COMPARED: Measures = {
  ok: true,
  elements: 0,
  mismatches: 0,
  maxMagnitude: null,
  maxAbsoluteError: 0,
  maxRelativeError: 0,
  cosineSimilarity: null,
  signalToNoise: null,
};

export const failed = (problem: string): Measures => ({ ...NOTHING_COMPARED, ok: false, problem });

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

function compareStrings(original: ArrayLike<Element>, edited: ArrayLike<Element>): Measures {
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
): Measures {
  const measures = { ...NOTHING_COMPARED, elements: original.length };
  const scale = smallestScale(original);
  let [signal, editedSignal, product, noise] = [0, 0, 0, 0];
  for (let index = 0; index < original.length; index++) {
    const [left, right] = [original[index]!, edited[index]!];
    const [expected, actual] = [Number(left), Number(right)];
    if (!Number.isFinite(expected) || !Number.isFinite(actual)) {
      if (expected === actual) continue;
      measures.mismatches++;
      measures.problem ??= whyNotFinite(expected, actual);
      continue;
    }
    const error = Math.abs(
      typeof left === "bigint" && typeof right === "bigint" ? Number(left - right) : expected - actual,
    );
    measures.maxMagnitude = Math.max(measures.maxMagnitude ?? 0, Math.abs(expected));
    signal += expected * expected;
    editedSignal += actual * actual;
    product += expected * actual;
    if (error === 0) continue;
    const size = Math.max(Math.abs(expected), scale);
    noise += error * error;
    measures.maxAbsoluteError = Math.max(measures.maxAbsoluteError, error);
    measures.maxRelativeError = Math.max(measures.maxRelativeError, size > 0 ? error / size : 1);
    if (error > atol + rtol * size) measures.mismatches++;
  }
  const finiteOrNull = (number: number) => (Number.isFinite(number) ? number : null);
  const cosine = product / (Math.sqrt(signal) * Math.sqrt(editedSignal));
  measures.cosineSimilarity = finiteOrNull(noise === 0 && signal > 0 ? 1 : Math.max(-1, Math.min(1, cosine)));
  measures.signalToNoise = finiteOrNull(10 * Math.log10(signal / noise));
  return { ...measures, ok: measures.mismatches === 0 };
}

function compareTensors(original: TensorData, edited: TensorData, tolerances: Tolerances): Measures {
  if (!sameItems(original.shape, edited.shape)) {
    return failed(`the shape ${shapeText(original.shape)} became ${shapeText(edited.shape)}`);
  }
  const strings = original.dtype === "string" || edited.dtype === "string";
  if (original.dtype !== edited.dtype && (strings || tolerances.exact)) {
    return failed(`the type ${original.dtype} became ${edited.dtype}`);
  }
  if (strings) return compareStrings(original.data, edited.data);
  return compareNumbers(elementsOf(original), elementsOf(edited), limitsFor(original, edited, tolerances));
}

function extreme(
  pick: (left: number, right: number) => number,
  left: number | null,
  right: number | null,
): number | null {
  return left === null ? right : pick(left, right ?? left);
}

/** The worse of each measure. */
export function combine(first: Measures, second: Measures): Measures {
  const problem = first.problem ?? second.problem;
  return {
    ok: first.ok && second.ok,
    ...(problem === undefined ? {} : { problem }),
    elements: first.elements + second.elements,
    mismatches: first.mismatches + second.mismatches,
    maxMagnitude: extreme(Math.max, first.maxMagnitude, second.maxMagnitude),
    maxAbsoluteError: Math.max(first.maxAbsoluteError, second.maxAbsoluteError),
    maxRelativeError: Math.max(first.maxRelativeError, second.maxRelativeError),
    cosineSimilarity: extreme(Math.min, first.cosineSimilarity, second.cosineSimilarity),
    signalToNoise: extreme(Math.min, first.signalToNoise, second.signalToNoise),
  };
}

export const combineAll = (all: Measures[]): Measures => all.reduce(combine, NOTHING_COMPARED);

export function compareValues(original: RunValue, edited: RunValue, tolerances: Tolerances): Measures {
  if (Array.isArray(original) !== Array.isArray(edited)) return failed("only one model gives a sequence");
  const [expected, actual] = [[original].flat(), [edited].flat()];
  if (expected.length !== actual.length)
    return failed(`a sequence of ${expected.length} became one of ${actual.length}`);
  return combineAll(expected.map((item, index) => compareTensors(item, actual[index]!, tolerances)));
}
