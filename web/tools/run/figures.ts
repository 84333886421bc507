// What is shown of a tensor that a run gave.
import { decodeFloat16, type TensorData, type ViewHeatMap } from "onnxsmith";
import type { Figures } from "../../panels/Summary.js";

const MAP_SIDE = 256;

export type Numbers = Pick<Float32Array, "length" | number> &
  Iterable<number> & { subarray(start: number, end: number): Numbers };

/** Undefined for strings. */
export function numbersOf({ dtype, data }: TensorData): Numbers | undefined {
  if (Array.isArray(data)) return undefined;
  if (dtype === "float16") return decodeFloat16(data as Uint16Array);
  return data instanceof BigInt64Array || data instanceof BigUint64Array
    ? Float64Array.from(data as Iterable<bigint>, Number)
    : data;
}

/** With all the digits that its type has. */
export function elementText({ dtype, data }: TensorData, numbers: Numbers | undefined, at: number): string {
  if (!numbers) return JSON.stringify(data[at]);
  if (dtype === "bool") return String(numbers[at] !== 0);
  if (!dtype.includes("float")) return String(data[at]);
  const number = numbers[at] as number;
  return String(dtype === "float64" || Number.isSafeInteger(number) ? number : Number(number.toPrecision(7)));
}

export function figuresOf(numbers: Numbers): Figures {
  let [min, max, mean, squares, finite, zeros, nans] = [Infinity, -Infinity, 0, 0, 0, 0, 0];
  for (let at = 0; at < numbers.length; at++) {
    const number = numbers[at] as number;
    if (Number.isNaN(number)) nans++;
    if (!Number.isFinite(number)) continue;
    if (number === 0) zeros++;
    if (number < min) min = number;
    if (number > max) max = number;
    const step = number - mean;
    mean += step / ++finite;
    squares += step * (number - mean);
  }
  const spread =
    finite > 0
      ? { min, max, mean, standardDeviation: Math.sqrt(squares / finite) }
      : { min: null, max: null, mean: null, standardDeviation: null };
  return { ...spread, zeros, nans, infinities: numbers.length - finite - nans, elementCount: numbers.length };
}

/** A cell holds the element of largest magnitude in its block, as in a constant's map. */
export function heatMapOf(plane: Numbers, rows: number, columns: number): ViewHeatMap {
  const [width, height] = [Math.min(columns, MAP_SIDE), Math.min(rows, MAP_SIDE)];
  const cells = new Float32Array(width * height);
  for (let at = 0; at < plane.length; at++) {
    const cell =
      Math.floor((Math.floor(at / columns) * height) / rows) * width + Math.floor(((at % columns) * width) / columns);
    const number = plane[at] as number;
    if (Number.isNaN(number) || Math.abs(number) > Math.abs(cells[cell] as number)) cells[cell] = number;
  }
  return { rows, columns, width, height, cells };
}

/** The best first. `share` is the score itself if the scores are probabilities already, and else their softmax. */
export function topOf(scores: Numbers, count: number): { index: number; score: number; share: number }[] {
  const all = Array.from(scores, (score, index) => ({ index, score })).filter(({ score }) => !Number.isNaN(score));
  all.sort((a, b) => b.score - a.score || a.index - b.index);
  const [highest, lowest] = [all[0]?.score ?? 0, all.at(-1)?.score ?? 0];
  const weight = (score: number) => (lowest >= 0 && highest <= 1 ? score : Math.exp(score - highest));
  const total = lowest >= 0 && highest <= 1 ? 1 : all.reduce((sum, { score }) => sum + weight(score), 0);
  return all.slice(0, count).map((entry) => ({ ...entry, share: weight(entry.score) / total }));
}
