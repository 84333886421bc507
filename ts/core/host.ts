import type { Source } from "./source.js";

/** What the core needs on the thread where it runs. The build points "#host" at Node's or the browsers'. */
export interface Host {
  /** Loads wasm without waiting for the event loop. */
  compileNow(url: string): WebAssembly.Module;
  /** Fills `target`. */
  read(source: Source, offset: number, target: Uint8Array): void;
  toBase64(bytes: Uint8Array): string;
}
