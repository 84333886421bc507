// Knows a decoder by the names that exporters give its ports, and makes the inputs of its next step.
import type { RuntimePort } from "../../results/runtime.js";
import type { TensorData } from "../../types.js";
import { isMask, isPositions } from "../inputs/roles.js";
import type { Results } from "../runner.js";
import { concat, elementsOf, isFloat, makeTensor, slice } from "../tensors.js";
import type { Feeds, RunnableType } from "../tensors.js";
import type { Chain } from "./chain.js";

export interface Decoder {
  ids: string;
  logits: string;
  /** By input, the output that is fed back to it. */
  cache: Map<string, string>;
  inputs: RuntimePort[];
}

const PAST = /past(_key_values)?/;
const PRESENT = /present(_key_values)?/;
/** What an encoder gave stays the same from step to step. */
const isOfEncoder = (name: string): boolean => /encoder|cross/i.test(name);

export function findDecoder(chain: Chain): Decoder | undefined {
  const inputs = [...chain.inputs.values()];
  const presents = new Map(
    [...chain.outputs.keys()].filter((name) => PRESENT.test(name)).map((name) => [name.replace(PRESENT, ""), name]),
  );
  const cache = new Map<string, string>();
  for (const { name } of inputs.filter((input) => PAST.test(input.name))) {
    const present = presents.get(name.replace(PAST, ""));
    if (present !== undefined) cache.set(name, present);
    else if (!isOfEncoder(name)) return undefined;
  }
  const ids = inputs.find(({ name, dims }) => /input_ids$/.test(name) && dims?.length === 2);
  const logits = [...chain.outputs.values()].find(({ name, dtype }) => /logits/.test(name) && isFloat(dtype ?? ""));
  // A cache of fixed length is written in place, by rules that its shapes do not tell.
  const grows = [...cache.keys()].some((name) =>
    chain.inputs
      .get(name)!
      .dims?.slice(1)
      .some((size) => typeof size !== "number"),
  );
  const takesOne = typeof ids?.dims?.[1] !== "number" || ids.dims[1] === 1;
  return ids && logits && grows && takesOne ? { ids: ids.name, logits: logits.name, cache, inputs } : undefined;
}

/** For each item of the batch, the best token at its last position. */
export function chooseTokens(logits: TensorData): number[] {
  const scores = elementsOf(logits);
  const [batch = 1, vocabulary = 0] = [logits.shape[0], logits.shape.at(-1)];
  return Array.from({ length: batch }, (_, item) => {
    const start = ((item + 1) * scores.length) / batch - vocabulary;
    let best = 0;
    for (let token = 1; token < vocabulary; token++) if (scores[start + token]! > scores[start + best]!) best = token;
    return best;
  });
}

function advanced(input: RuntimePort, tensor: TensorData): TensorData {
  const { shape } = tensor;
  const [dtype, axis] = [tensor.dtype as RunnableType, shape.length - 1];
  if (/use_cache/.test(input.name)) return makeTensor(dtype, shape, () => 1);
  if (isOfEncoder(input.name) || axis < 0) return tensor;
  if (isMask(input) && axis === 1) return concat([tensor, makeTensor(dtype, [shape[0]!, 1], () => 1)], 1);
  if (!isPositions(input)) return tensor;
  const last = slice(tensor, axis, shape[axis]! - 1, 1);
  return makeTensor(dtype, last.shape, (index) => Number(elementsOf(last)[index]) + 1);
}

export function nextFeeds(decoder: Decoder, feeds: Feeds, results: Results, tokens: number[]): Feeds {
  const next = new Map(feeds);
  for (const input of decoder.inputs) {
    const { name } = input;
    const present = results.get(decoder.cache.get(name) ?? "") as TensorData | undefined;
    if (name === decoder.ids)
      next.set(
        name,
        makeTensor(input.dtype as RunnableType, [tokens.length, 1], (item) => tokens[item]!),
      );
    // A merged decoder gives the encoder's part of the cache once, and then an empty stand-in.
    else if (present) next.set(name, present.data.length > 0 ? present : feeds.get(name)!);
    else next.set(name, advanced(input, feeds.get(name)!));
  }
  return next;
}
