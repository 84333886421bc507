// In a browser a source is a Blob, unless some of it is on a server. A Blob made of File slices reads nothing until it is
// downloaded.
import type { Content } from "../../core/plan.js";
import { joinRanges, type Source, type SourceRange } from "../../core/source.js";
import { OnnxsmithError, quoted, throwIfCancelled } from "../../errors.js";
import type { CallOptions, FileInput } from "../../types.js";
import type { Platform } from "../platform.js";
import { connect, preload, startRuntime } from "./connect.js";
import { asBlob, unreadable } from "./host.js";

function blobSource(blob: Blob, name: string): Source {
  return { kind: "blob", blob, name, size: blob.size };
}

const wholeOf = (source: Source): SourceRange => ({ source, offset: 0, length: source.size });

/** Only what is on a server is copied. */
async function blobOf({ source, offset, length }: SourceRange, options: CallOptions): Promise<Blob> {
  if (length === 0) return new Blob();
  if (source.kind === "joined") {
    const pieces: Blob[] = [];
    for (const [index, range] of source.ranges.entries()) {
      const start = source.starts[index] ?? 0;
      const [first, end] = [Math.max(offset, start), Math.min(offset + length, start + range.length)];
      if (first >= end) continue;
      options.onProgress?.({ activity: "Fetching", done: first - offset, total: length });
      pieces.push(await blobOf({ ...range, offset: range.offset + first - start, length: end - first }, options));
    }
    return new Blob(pieces);
  }
  if (source.kind !== "remote") return asBlob(source).slice(offset, offset + length);
  try {
    const headers = { Range: `bytes=${offset}-${offset + length - 1}` };
    const response = await fetch(source.url, { headers, signal: options.signal ?? null });
    const blob = await response.blob();
    if (response.status !== 206 || blob.size !== length) throw new Error(`The server answered ${response.status}.`);
    return blob;
  } catch (error) {
    throwIfCancelled(options.signal);
    throw unreadable(source, error);
  }
}

async function readSlice(source: Source, length: number): Promise<Uint8Array<ArrayBuffer>> {
  try {
    const blob = await blobOf({ source, offset: 0, length: Math.min(length, source.size) }, {});
    return new Uint8Array(await blob.arrayBuffer());
  } catch (error) {
    throw unreadable(source, error);
  }
}

function openSource(input: FileInput, name: string): Promise<Source> {
  if (typeof input === "string" || input instanceof URL) {
    throw new OnnxsmithError(
      "NOT_FOUND",
      `The file ${quoted(String(input))} was not provided. In a browser, pass a File, a Blob or bytes.`,
    );
  }
  return Promise.resolve(blobSource(input instanceof Blob ? input : new Blob([input as BlobPart]), name));
}

async function freeze(content: Content, name: string): Promise<Source> {
  const ranges: SourceRange[] = [];
  let parts: BlobPart[] = [];
  const gathered = () => blobSource(new Blob(parts), name);
  const checked = new Set<Source>();
  for await (const part of content) {
    if (part instanceof Uint8Array) {
      // As a Blob the browser can move it out of memory.
      parts.push(part.length > 65536 ? new Blob([part]) : part);
      continue;
    }
    // A download from a changed file is cancelled with no error in the page.
    if (!checked.has(part.source)) await readSlice(part.source, 1);
    checked.add(part.source);
    if (part.source.kind === "blob") {
      parts.push(part.source.blob.slice(part.offset, part.offset + part.length));
    } else {
      ranges.push(wholeOf(gathered()), part);
      parts = [];
    }
  }
  return ranges.length === 0
    ? gathered()
    : joinRanges([...ranges, wholeOf(gathered())].filter(({ length }) => length > 0));
}

function refusePath(): Promise<never> {
  return Promise.reject(
    new OnnxsmithError("UNSUPPORTED", "A browser cannot save to a path. Use toBlob() or toFiles()."),
  );
}

export const platform: Platform = {
  preload,
  connect,
  startRuntime,
  openSource,
  findDataFile: (_input, location) => ({ location, problem: "is missing" }),
  filesUnder: () => undefined,
  inFolder: (path) => path,
  relativeName: (path) => String(path),
  retain: () => undefined,
  release: () => undefined,
  freeze,
  async toBlob(source, options) {
    await readSlice(source, 1);
    return blobOf(wholeOf(source), options);
  },
  toBytes: (source) => readSlice(source, source.size),
  async sha256(source) {
    // Web Crypto hashes only what is in memory at once, and only on a secure origin.
    if (source.size > 1 << 30 || !isSecureContext) return undefined;
    const digest = await crypto.subtle.digest("SHA-256", await readSlice(source, source.size));
    return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
  },
  writeFile: refusePath,
  save: refusePath,
};
