import { readFileSync } from "node:fs";
import type { Host } from "../../core/host.js";
import { read } from "./files.js";

export const host: Host = {
  compileNow: (url) => new WebAssembly.Module(readFileSync(new URL(url))),
  read,
  toBase64: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64"),
};
