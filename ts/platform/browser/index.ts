// In a browser every source is a Blob. One made of File slices reads nothing until it is downloaded.
import type { Content } from "../../core/plan.js";
import type { Source } from "../../core/source.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { FileInput } from "../../types.js";
import type { Platform } from "../platform.js";
import { connect, preload, startRuntime } from "./connect.js";
import { asBlob, unreadable } from "./host.js";

function blobSource(blob: Blob, name: string): Source {
  return { kind: "blob", blob, name, size: blob.size };
}

async function readSlice(source: Source, length: number): Promise<Uint8Array<ArrayBuffer>> {
  try {
    return new Uint8Array(await asBlob(source).blob.slice(0, length).arrayBuffer());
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
  const parts: BlobPart[] = [];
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
    parts.push(asBlob(part.source).blob.slice(part.offset, part.offset + part.length));
  }
  return blobSource(new Blob(parts), name);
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
  inFolder: (path) => path,
  relativeName: (path) => String(path),
  retain: () => undefined,
  release: () => undefined,
  freeze,
  async toBlob(source) {
    await readSlice(source, 1);
    return asBlob(source).blob;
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
