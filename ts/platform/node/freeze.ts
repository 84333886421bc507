import { openSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import type { Content } from "../../core/plan.js";
import { joinRanges, type Source, type SourceRange } from "../../core/source.js";
import { fileError, fileSource, release, retain } from "./files.js";
import { temporaryName, writeAll } from "./writing.js";

const mostHeldBytes = 16 << 20;

/** A file with no name, which the system frees when it is closed. */
function openSpillFile(): number {
  const path = join(tmpdir(), temporaryName());
  const descriptor = openSync(path, "wx+", 0o600);
  rmSync(path);
  return descriptor;
}

/** Bytes past the first few megabytes go to a temporary file, so that converted weights do not pile up in memory. */
export async function freeze(content: Content, name: string): Promise<Source> {
  const parts: (SourceRange | Omit<SourceRange, "source">)[] = [];
  let held = 0;
  let spilled = 0;
  let descriptor: number | undefined;
  let spill: Source | undefined;
  try {
    try {
      for await (const part of content) {
        if (!(part instanceof Uint8Array)) {
          parts.push(part);
        } else if ((held += part.length) <= mostHeldBytes) {
          parts.push({ source: { kind: "bytes", bytes: part, size: part.length }, offset: 0, length: part.length });
        } else {
          writeAll((descriptor ??= openSpillFile()), part);
          parts.push({ offset: spilled, length: part.length });
          spilled += part.length;
          await breathe(); // Or nothing could abort the signal that `content` obeys.
        }
      }
    } finally {
      if (descriptor !== undefined) spill = fileSource(descriptor, name);
    }
    const joined = joinRanges(parts.map((part) => ({ source: spill, ...part }) as SourceRange));
    retain(joined);
    return joined;
  } catch (error) {
    throw fileError("write a temporary copy of", name, error);
  } finally {
    if (spill) release(spill);
  }
}
