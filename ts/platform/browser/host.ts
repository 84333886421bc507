import type { Host } from "../../core/host.js";
import { readJoined, type Source } from "../../core/source.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import { readAhead } from "./read_ahead.js";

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

// A small file is read whole, once for each request.
const largestReadWhole = 8 << 20;
const readWhole = new Map<Blob, Uint8Array>();

const bytesOf = (blob: Blob): Uint8Array => new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));

function readNow(blob: Blob, start: number, end: number): Uint8Array {
  if (blob.size > largestReadWhole) return readAhead(blob, start, end, (from, to) => bytesOf(blob.slice(from, to)));
  let whole = readWhole.get(blob);
  if (!whole) {
    whole = bytesOf(blob);
    readWhole.set(blob, whole);
    queueMicrotask(() => readWhole.delete(blob));
  }
  return whole.subarray(start, end);
}

function fetchNow({ url, size }: Source & { kind: "remote" }, start: number, end: number): Uint8Array {
  return readAhead(url, start, end, (from, to) => {
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.setRequestHeader("Range", `bytes=${from}-${Math.min(size, to) - 1}`);
    request.responseType = "arraybuffer";
    request.send();
    if (request.status !== 206) throw new Error(`The server answered ${request.status}.`);
    return new Uint8Array(request.response as ArrayBuffer);
  });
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
