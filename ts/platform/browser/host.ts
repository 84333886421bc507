import type { Host } from "../../core/host.js";
import { readJoined, type Source } from "../../core/source.js";
import { OnnxsmithError, quoted } from "../../errors.js";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

export function asBlob(source: Source): Blob {
  if (source.kind !== "blob") throw new OnnxsmithError("INTERNAL", "A browser has no such source.");
  return source.blob;
}

export function unreadable(source: Source, cause: unknown): OnnxsmithError {
  if (cause instanceof OnnxsmithError) return cause;
  const name = "name" in source ? quoted(source.name) : "A file";
  const message = `${name} has changed on disk since it was opened, or can no longer be read. Open it again.`;
  return new OnnxsmithError("SOURCE_CHANGED", message, { cause });
}

// The core cannot wait for a fetch in the middle of a call, and a worker may block.
function compileNow(url: string): WebAssembly.Module {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200) throw new Error(`status ${request.status}`);
  return new WebAssembly.Module(request.response as ArrayBuffer);
}

// A read costs about as much as a megabyte, whatever its length. So a small file is read whole, once for each request.
const largestReadWhole = 8 << 20;
const readWhole = new Map<Blob, Uint8Array>();

function readNow(blob: Blob, start: number, end: number): Uint8Array {
  if (blob.size > largestReadWhole)
    return new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob.slice(start, end)));
  let whole = readWhole.get(blob);
  if (!whole) {
    whole = new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));
    readWhole.set(blob, whole);
    queueMicrotask(() => readWhole.delete(blob));
  }
  return whole.subarray(start, end);
}

// Skimming a graph makes many small reads that lie close together.
const leastFetched = 256 << 10;
let fetched: { url: string; start: number; bytes: Uint8Array } | undefined;

function fetchNow({ url, size }: Source & { kind: "remote" }, start: number, end: number): Uint8Array {
  if (fetched?.url !== url || start < fetched.start || end > fetched.start + fetched.bytes.length) {
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.setRequestHeader("Range", `bytes=${start}-${Math.min(size, Math.max(end, start + leastFetched)) - 1}`);
    request.responseType = "arraybuffer";
    request.send();
    if (request.status !== 206) throw new Error(`The server answered ${request.status}.`);
    fetched = { url, start, bytes: new Uint8Array(request.response as ArrayBuffer) };
    queueMicrotask(() => (fetched = undefined));
  }
  return fetched.bytes.subarray(start - fetched.start, end - fetched.start);
}

function read(source: Source, offset: number, target: Uint8Array): void {
  if (source.kind === "joined") return readJoined(source, offset, target, read);
  if (target.length === 0) return;
  try {
    const end = offset + target.length;
    const bytes = source.kind === "remote" ? fetchNow(source, offset, end) : readNow(asBlob(source), offset, end);
    if (bytes.length !== target.length) throw new Error("The file is shorter than it was.");
    target.set(bytes);
  } catch (error) {
    throw unreadable(source, error);
  }
}

export const host: Host = {
  compileNow,
  read,
  toBase64(bytes) {
    let text = "";
    for (let start = 0; start < bytes.length; start += 8192)
      text += String.fromCharCode(...bytes.subarray(start, start + 8192));
    return btoa(text);
  },
};
