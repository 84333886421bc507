// Knows a decoder, and the part that each of its inputs plays, by the names that exporters give its ports.
import { quoted } from "../../errors.js";
import type { RuntimePort } from "../../results/runtime.js";
import { isCache, isMask, isPositions, isSegments, roleOfAxis, symbolAt } from "../inputs/roles.js";
import { isFloat } from "../tensors.js";

/** `switch` tells a merged decoder whether to use its cache. An input with no role stays the same in every step. */
export type Role = "ids" | "cache" | "mask" | "positions" | "segments" | "switch";

export interface Decoder {
  logits: string;
  inputs: RuntimePort[];
  roles: Map<string, Role>;
  /** By input, the output that is fed back to it. */
  cache: Map<string, string>;
}

/** The words that tell a cache's input from its output. */
const DIRECTION = /^(past|present|new|next|old|prev|updated?|in|out|input|output)$/;
const isOfEncoder = ({ name }: RuntimePort): boolean => /encoder|cross/i.test(name);
const isSwitch = ({ name }: RuntimePort): boolean => /use_?(cache|past)/i.test(name);
const holdsIds = (input: RuntimePort): boolean =>
  /ids?$|tokens?$|idx$/i.test(input.name) && !isSegments(input) && !isPositions(input) && input.dims?.length === 2;

export function mayBeCache(input: RuntimePort): boolean {
  const isNamedSo = isCache(input) || /(^|[^a-z])(kv?|v|keys?|values?)[^a-z]*\d/i.test(input.name);
  return isNamedSo && !isMask(input) && (input.dims?.length ?? 2) > 1;
}

/** The same for `past_key_values.0.key` and `present.0.key`, or for `k_cache_in0` and `k_cache_out0`. */
function slotOf({ name }: RuntimePort): string {
  const words =
    name
      .toLowerCase()
      .replace("key_values", "")
      .match(/[a-z]+|\d+/g) ?? [];
  return words.filter((word) => !DIRECTION.test(word)).join(" ");
}

/** By name, or else in order, since PyTorch's exporter names the outputs after their operators. */
function pairCache(pasts: RuntimePort[], outputs: RuntimePort[]): Map<string, string> {
  const slots = new Map(outputs.map((output) => [slotOf(output), output.name]));
  const named = pasts.filter((past) => slots.has(slotOf(past)));
  if (named.length > 0) return new Map(named.map((past) => [past.name, slots.get(slotOf(past))!]));
  const fits = (past: RuntimePort, index: number) => past.dims?.length === outputs[index]!.dims?.length;
  const inOrder = pasts.length === outputs.length && pasts.every(fits);
  return new Map(inOrder ? pasts.map((past, index) => [past.name, outputs[index]!.name]) : []);
}

/** The axis of a cache's input that holds the tokens so far, unless its length is fixed. */
export function lengthAxisOf(input: RuntimePort): number | undefined {
  const open = (input.dims ?? []).flatMap((size, axis) => (typeof size === "number" ? [] : [axis]));
  const lengths = open.filter((axis) => roleOfAxis(input, axis) !== "batch");
  const named = lengths.find((axis) => /past|seq|len|token|time/i.test(symbolAt(input, axis) ?? ""));
  // Where the heads and their width are open too, the tokens come between them.
  return named ?? lengths.at(-2) ?? lengths.at(0);
}

/** Gives `size` to the symbols that stand for the length of the tokens' caches. */
export function cacheSizes<Size>(inputs: RuntimePort[], size: Size): Record<string, Size> {
  const caches = inputs.filter((input) => mayBeCache(input) && !isOfEncoder(input));
  const symbols = caches.flatMap((input) => symbolAt(input, lengthAxisOf(input) ?? -1) ?? []);
  return Object.fromEntries(symbols.map((symbol) => [symbol, size]));
}

function roleOf(input: RuntimePort, ids: RuntimePort): Role | undefined {
  if (input === ids) return "ids";
  if (isSwitch(input)) return "switch";
  // In a model that holds its encoder too, the plain names are the encoder's.
  if (isOfEncoder(input) || (ids.name.startsWith("decoder") && !input.name.startsWith("decoder"))) return undefined;
  if (isMask(input)) return input.dims?.length === 2 ? "mask" : undefined;
  if (isPositions(input)) return "positions";
  return isSegments(input) ? "segments" : undefined;
}

/** Nothing for a model that is no decoder with a cache, and for one that cannot be driven, the reason. */
export function findDecoder(inputs: RuntimePort[], outputs: RuntimePort[]): Decoder | string | undefined {
  const logits = outputs.find(({ name, dtype }) => /logit|prob|score/i.test(name) && isFloat(dtype ?? ""));
  const pasts = inputs.filter(mayBeCache);
  const candidates = inputs.filter((input) => holdsIds(input) && !isOfEncoder(input) && !pasts.includes(input));
  const ids = candidates.find(({ name }) => name.startsWith("decoder")) ?? candidates[0];
  if (pasts.length === 0 || (!logits && !ids)) return undefined;
  const cache = pairCache(
    pasts,
    outputs.filter((output) => output !== logits),
  );
  const unpaired = pasts.find((past) => !cache.has(past.name) && !isOfEncoder(past));
  if (unpaired) return isCache(unpaired) ? `no output is known to be the next ${quoted(unpaired.name)}` : undefined;
  if (!logits) return "no output is named as the logits";
  if (!ids) return "no input is named as the tokens, as 'input_ids' is";
  if (typeof ids.dims![1] === "number" && ids.dims![1] !== 1) return `${quoted(ids.name)} does not take a single token`;
  if (!pasts.some((past) => cache.has(past.name) && lengthAxisOf(past) !== undefined))
    return "its length is fixed, so it is written in place by rules that the shapes do not tell";
  const roles = new Map<string, Role>();
  for (const input of inputs) {
    const role = cache.has(input.name) ? "cache" : roleOf(input, ids);
    if (role) roles.set(input.name, role);
  }
  return { logits: logits.name, inputs, roles, cache };
}
