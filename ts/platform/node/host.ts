import { readFileSync } from "node:fs";
import type { Host } from "../../core/host.js";
import { read } from "./files.js";

const compiled = new Map<string, WebAssembly.Module>();

export function compileNow(url: string): WebAssembly.Module {
  const module = compiled.get(url) ?? new WebAssembly.Module(readFileSync(new URL(url)));
  compiled.set(url, module);
  return module;
}

export const host: Host = {
  compileNow,
  read,
  toBase64: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64"),
};
