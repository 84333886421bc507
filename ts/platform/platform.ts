import type { Connection, WorkerPort } from "../core/connection.js";
import type { Content } from "../core/plan.js";
import type { Turn } from "../core/session.js";
import type { DataBinding, Source } from "../core/source.js";
import type { Reply, Request } from "../runtime/engine/protocol.js";
import type { FileInput, SavedFile, SaveOptions } from "../types.js";

/**
 * What differs between Node and browsers. The build points "#platform" at one of the two.
 * A source that a function here gives is retained once, and the caller releases it.
 */
export interface Platform {
  /** Starts what the first `connect` would otherwise wait for. */
  preload(): Promise<void>;
  /** Loads wasm without waiting for the event loop. It is called where the core runs. */
  compileNow(url: string): WebAssembly.Module;
  connect(interruptible: boolean): Promise<Connection>;
  /** Starts a worker that holds ONNX Runtime. */
  startRuntime(): Promise<WorkerPort<Request, Reply>>;

  /** A relative path is taken from `folder`. */
  openSource(input: FileInput, name: string, folder?: string): Promise<Source>;
  /** Looks for a data file beside the model that was opened from `input`. */
  findDataFile(input: FileInput, location: string): DataBinding;
  inFolder(path: string, folder?: string): string;
  /** How a recipe refers to the file at this path. */
  relativeName(path: string | URL, folder?: string): string;
  /** Fills `target`. It is called where the core runs. */
  read(source: Source, offset: number, target: Uint8Array): void;
  retain(source: Source): void;
  release(source: Source): void;

  /** Joins `content` without reading its ranges. */
  freeze(content: Content, name: string): Promise<Source>;
  toBlob(source: Source): Promise<Blob>;
  toBytes(source: Source): Promise<Uint8Array<ArrayBuffer>>;
  /** Nothing if the source is too large to hash here. */
  sha256(source: Source): Promise<string | undefined>;
  toBase64(bytes: Uint8Array): string;
  /** The file appears whole or not at all. */
  writeFile(path: string, fill: (write: (bytes: Uint8Array) => void) => Promise<void>): Promise<void>;
  /** `missing` lists data files that the model refers to and does not have. */
  save(turn: Turn, path: string, options: SaveOptions, missing: readonly string[]): Promise<SavedFile[]>;
}
