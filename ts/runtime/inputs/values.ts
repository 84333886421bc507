// Seeded values that suit an input's type and its part in the model.
import type { RuntimePort } from "../../results/runtime.js";
import type { TensorData } from "../../types.js";
import { elementCount, integerBounds, isFloat, makeTensor } from "../tensors.js";
import type { Element, RunnableType } from "../tensors.js";
import { typeOfInput } from "./given.js";
import { GENERATION_SETTINGS, isMask, isPositions, isSampleRate, isSegments } from "./roles.js";

/**
 * "wide" values reach the most of a model: negative numbers, padded masks, other branches. "usual" ones suit nearly every
 * model, and "ones" is for integers that turn out to be sizes or divisors.
 */
export type ValueStyle = "wide" | "usual" | "ones";

export interface ValueChoice {
  style: ValueStyle;
  seed: number;
  trial: number;
  range: readonly [number, number] | undefined;
}

type Random = () => number;
type Source = (index: number) => Element;

const SAMPLE_RATES = [16000, 8000];
const WORDS = ["the", "first", "second", "document", "is", "this", "one", "and"];

function scramble(state: number): number {
  const first = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
  const second = Math.imul(first ^ (first >>> 15), 0x735a2d97);
  return (second ^ (second >>> 15)) >>> 0;
}

/** Uniform in [0, 1). Each key has a stream of its own, so giving one input does not change the others. */
function randomStream(key: string): Random {
  let state = 0;
  for (let index = 0; index < key.length; index++) state = scramble(state + key.charCodeAt(index));
  return () => (scramble((state = (state + 0x9e3779b9) | 0)) >>> 8) / 2 ** 24;
}

function uniform(dtype: RunnableType, [least, greatest]: readonly [number, number], random: Random): Source {
  if (isFloat(dtype)) return () => least + random() * (greatest - least);
  const top = Math.min(greatest, integerBounds(dtype)[1]);
  return () => least + Math.floor(random() * (top - least + 1));
}

/** For an input of one element, which is more often a setting than data. */
function settingFor(input: RuntimePort, { style, trial }: ValueChoice): Element | undefined {
  const inTurn = (options: Element[]) => options[style === "wide" ? trial % options.length : 0];
  if (isSampleRate(input)) return inTurn(SAMPLE_RATES);
  const setting = GENERATION_SETTINGS.find(([pattern]) => pattern.test(input.name));
  if (setting) return setting[1];
  if (style === "ones") return undefined;
  if (input.dtype === "bool") return inTurn([0, 1]);
  // Both sides of a test get a turn.
  return input.comparedWith?.length
    ? [...input.comparedWith, undefined][trial % (input.comparedWith.length + 1)]
    : undefined;
}

function rangeFor(input: RuntimePort, dtype: RunnableType, count: number, style: ValueStyle): [number, number] {
  if (input.indexLimit !== undefined && style !== "ones") return [0, input.indexLimit - 1];
  if (isFloat(dtype)) return style === "wide" ? [-1, 1] : [0, 1];
  if (style === "ones") return [1, 1];
  if (dtype === "uint8" || dtype === "int8") return integerBounds(dtype);
  if (style === "usual" || isSegments(input)) return count === 1 ? [1, 1] : [0, 1];
  return count <= 4 ? [1, 4] : [0, 99];
}

function sourceFor(input: RuntimePort, shape: number[], choice: ValueChoice, random: Random): Source {
  const dtype = typeOfInput(input);
  const [count, width] = [elementCount(shape), shape.at(-1) ?? 1];
  if (dtype === "string") return () => WORDS[Math.floor(random() * WORDS.length)]!;
  if (choice.range) return uniform(dtype, choice.range, random);
  const setting = count === 1 ? settingFor(input, choice) : undefined;
  if (setting !== undefined) return () => setting;
  if (isMask(input)) {
    // Rows are padded by different amounts, as a real batch's are.
    const padding = (row: number) => (choice.style === "wide" ? Math.min(width - 1, 1 + (row % 3)) : 0);
    return (index) => (index % width < width - padding(Math.floor(index / width)) ? 1 : 0);
  }
  if (isPositions(input) && !isFloat(dtype)) return (index) => (index % width) % (input.indexLimit ?? Infinity);
  return uniform(dtype, rangeFor(input, dtype, count, choice.style), random);
}

export function generateInput(input: RuntimePort, shape: number[], choice: ValueChoice): TensorData {
  const random = randomStream(`${choice.seed} ${choice.trial} ${input.name}`);
  return makeTensor(typeOfInput(input), shape, sourceFor(input, shape, choice, random));
}
