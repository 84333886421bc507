// Carrying out a save plan.
import { platform } from "#platform";
import type { Plan } from "./protocol.js";
import type { Turn } from "./session.js";
import { type ModelFiles, presentFiles, type Source, type SourceRange } from "./source.js";

/** A file's content in order: ranges that the host can copy, and bytes that the core made. */
export type Content = AsyncIterable<SourceRange | Uint8Array<ArrayBuffer>>;

const computedPieceBytes = 1 << 20;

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

/** The planned files as sources that do not depend on the core's instance. The caller releases them. */
export async function freezePlan(turn: Turn, plan: Plan, name: string): Promise<ModelFiles> {
  const frozen: { location: string; source: Source }[] = [];
  try {
    for (const file of plan.files) {
      const copied = copiedSource(turn, file);
      if (copied) platform.retain(copied);
      frozen.push({
        location: file.name,
        source: copied ?? (await platform.freeze(contentOf(turn, plan, file), file.name || name)),
      });
    }
  } catch (error) {
    for (const { source } of frozen) platform.release(source);
    throw error;
  }
  const [model, ...data] = frozen as [(typeof frozen)[number], ...typeof frozen];
  return { name, source: model.source, data };
}

export function releaseFiles(files: ModelFiles): void {
  for (const { source } of presentFiles(files)) platform.release(source);
}
