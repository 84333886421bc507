// Carrying out a save plan.
import type { SaveOptions } from "../types.js";
import type { Plan, PlanRequest, Turn } from "./protocol.js";
import type { Source, SourceRange } from "./source.js";

/** A file's content in order: ranges that the host can copy, and bytes that the core made. */
export type Content = AsyncIterable<SourceRange | Uint8Array<ArrayBuffer>>;

const computedPieceBytes = 1 << 20;

export function planRequest(
  modelName: string,
  { form = "auto", dataFile, maxDataSize, force }: SaveOptions,
): PlanRequest {
  return { form, modelName, dataName: dataFile, maxDataSize: maxDataSize?.toString(), force };
}

export async function* contentOf(turn: Turn, plan: Plan, file: Plan["files"][number]): Content {
  let done = 0;
  for (const [kind, id, offset, length] of file.pieces) {
    if (kind === "source") yield { source: turn.sourceWithId(id), offset, length };
    if (kind === "inline") yield plan.inline.subarray(offset, offset + length);
    for (let start = 0; kind === "computed" && start < length; start += computedPieceBytes) {
      if (start > 0) turn.options.onProgress?.({ activity: "Writing", done: done + start, total: file.size });
      yield await turn.send("readComputed", {
        index: id,
        offset: start,
        length: Math.min(computedPieceBytes, length - start),
      });
    }
    done += length;
  }
}

/** The source that a file is a plain copy of, if any. */
export function copiedSource(turn: Turn, { pieces }: Plan["files"][number]): Source | undefined {
  const [kind, id = 0, , length] = pieces[0] ?? [];
  const source = pieces.length === 1 && kind === "source" ? turn.sourceWithId(id) : undefined;
  return source?.size === length ? source : undefined;
}
