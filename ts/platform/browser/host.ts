import type { Host } from "../../core/host.js";
import type { Source } from "../../core/source.js";
import { OnnxsmithError, quoted } from "../../errors.js";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

export function asBlob(source: Source): Source & { kind: "blob" } {
  if (source.kind !== "blob") throw new OnnxsmithError("INTERNAL", "A browser can read only Blobs.");
  return source;
}

export function unreadable(source: Source, cause: unknown): OnnxsmithError {
  const message = `${quoted(asBlob(source).name)} has changed on disk since it was opened, or can no longer be read. Open it again.`;
  return new OnnxsmithError("SOURCE_CHANGED", message, { cause });
}

// The core cannot wait for a fetch in the middle of a call, and a worker may block.
function compileNow(url: string): WebAssembly.Module {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200) throw new Error(`cannot load ${url}: status ${request.status}`);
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

export const host: Host = {
  compileNow,
  read(source, offset, target) {
    try {
      const bytes = readNow(asBlob(source).blob, offset, offset + target.length);
      if (bytes.length !== target.length) throw new Error("The file is shorter than it was.");
      target.set(bytes);
    } catch (error) {
      throw unreadable(source, error);
    }
  },
  toBase64(bytes) {
    let text = "";
    for (let start = 0; start < bytes.length; start += 8192)
      text += String.fromCharCode(...bytes.subarray(start, start + 8192));
    return btoa(text);
  },
};
