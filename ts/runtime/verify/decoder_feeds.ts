// The inputs of a decoder's first step and of each next one, as a client makes them.
import type { TensorData } from "../../types.js";
import type { Results } from "../runner.js";
import { concat, elementsOf, makeTensor, slice } from "../tensors.js";
import type { Element, Feeds, RunnableType } from "../tensors.js";
import { lengthAxisOf } from "./decoder.js";
import type { Decoder, Role } from "./decoder.js";

const MOST_PADDING = 2;

const like = ({ dtype }: TensorData, shape: number[], elementAt: (index: number) => Element): TensorData =>
  makeTensor(dtype as RunnableType, shape, elementAt);

const lastAlong = (tensor: TensorData, axis: number): TensorData =>
  axis < 0 ? tensor : slice(tensor, axis, tensor.shape[axis]! - 1, 1);

/** Logits of two axes hold one position already. */
export const lastPosition = (logits: TensorData): TensorData =>
  logits.shape.length === 3 && logits.shape[1]! > 1 ? lastAlong(logits, 1) : logits;

/** For each item of the batch, the best token at its last position. */
export function chooseTokens(logits: TensorData): number[] {
  const scores = elementsOf(logits);
  const [batch = 1, vocabulary = 0] = [logits.shape.length > 1 ? logits.shape[0] : 1, logits.shape.at(-1)];
  return Array.from({ length: batch }, (_, item) => {
    const start = ((item + 1) * scores.length) / batch - vocabulary;
    let best = 0;
    for (let token = 1; token < vocabulary; token++) if (scores[start + token]! > scores[start + best]!) best = token;
    return best;
  });
}

/**
 * The tokens of a trial as a prompt: padded on the left, with an empty cache. Trials have neither, and fused attention
 * most often goes wrong on those two.
 */
export function promptFrom({ inputs, roles }: Decoder, trial: Feeds): Feeds {
  const withRole = (role: Role) => inputs.filter(({ name }) => roles.get(name) === role);
  const { shape } = trial.get(withRole("ids")[0]!.name)!;
  const length = shape[1]!;
  const padding = withRole("mask").length > 0 ? Math.min(MOST_PADDING, length - 1) : 0;
  const prompt = new Map(trial);
  const remake = (role: Role, make: (old: TensorData, lengthAxis?: number) => TensorData): void => {
    for (const input of withRole(role)) prompt.set(input.name, make(trial.get(input.name)!, lengthAxisOf(input)));
  };
  remake("cache", (old, axis) => (axis === undefined ? like(old, old.shape, () => 0) : slice(old, axis, 0, 0)));
  remake("mask", (old) => like(old, shape, (index) => Number(index % length >= padding)));
  remake("positions", (old) => {
    // A list with no batch axis gives places in the cache, where the padding counts.
    const [sizes, start] = old.shape.length > 1 ? [[...old.shape.slice(0, -1), length], padding] : [old.shape, 0];
    return like(old, sizes, (index) => Math.max(0, (index % length) - start));
  });
  remake("switch", (old) => like(old, old.shape, () => 0));
  return prompt;
}

export function nextFeeds({ roles, cache }: Decoder, feeds: Feeds, results: Results, tokens: number[]): Feeds {
  const advance: Record<Role, (old: TensorData, name: string) => TensorData> = {
    ids: (old) => like(old, [tokens.length, 1], (item) => tokens[item]!),
    cache(old, name) {
      // A merged decoder gives the encoder's part of the cache once, and then an empty stand-in.
      const present = results.get(cache.get(name)!) as TensorData;
      return present.data.length > 0 ? present : old;
    },
    mask: (old) => concat([old, like(old, [old.shape[0]!, 1], () => 1)], 1),
    positions(old) {
      const last = lastAlong(old, old.shape.length - 1);
      return like(old, last.shape, (index) => Number(elementsOf(last)[index]) + 1);
    },
    segments: (old) => lastAlong(old, old.shape.length - 1),
    switch: (old) => like(old, old.shape, () => 1),
  };
  return new Map([...feeds].map(([name, old]) => [name, roles.has(name) ? advance[roles.get(name)!](old, name) : old]));
}
