// Reading the core's answer: see src/editor/reply.h.
import { type Failure, fromFailure } from "../errors.js";
import type { ElementType } from "../types.js";
import { typedArrayOf } from "./typed_arrays.js";

type Patch = { path: (string | number)[] } & (
  { bigint: string } | { number: string } | { buffer: number; dtype: ElementType }
);
type Reply = { value: unknown; patches: Patch[] } | { error: Failure };

const decoder = new TextDecoder();

function patchedValue(patch: Patch, buffers: Uint8Array[]): unknown {
  if ("bigint" in patch) return BigInt(patch.bigint);
  if ("number" in patch) return Number(patch.number);
  return typedArrayOf(patch.dtype, new Uint8Array(buffers[patch.buffer] ?? []).buffer);
}

export function readReply([json, ...buffers]: Uint8Array[]): unknown {
  const reply = JSON.parse(decoder.decode(json)) as Reply;
  if ("error" in reply) throw fromFailure(reply.error);
  for (const patch of reply.patches) {
    const path = ["value", ...patch.path];
    const key = path.pop() ?? "";
    let holder = reply as unknown as Record<string, unknown>;
    for (const step of path) holder = holder[step] as Record<string, unknown>;
    holder[key] = patchedValue(patch, buffers);
  }
  return reply.value;
}
