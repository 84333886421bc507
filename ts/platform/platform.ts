import type { Connection } from "../core/connection.js";
import type { Content } from "../core/plan.js";
import type { Turn } from "../core/protocol.js";
import type { DataBinding, ModelFiles, Source } from "../core/source.js";
import type { RuntimeWorker } from "../runtime/engine/protocol.js";
import type { CallOptions, FileInput, SavedFile, SaveOptions, HeadStart } from "../types.js";

/** Gives a file its content, piece by piece. */
export type Fill = (write: (bytes: Uint8Array) => void) => void | Promise<void>;

export type Written = "model" | "other";

/** A data file, and the name that it should have had. */
export interface Move {
  from: string;
  to: string;
}

/** Files that take effect together, in the order in which they were written. */
export interface FileBatch {
  /** A symbolic link at `path` is replaced, never its target. Refuses a path that an input or a model needs. */
  replace(path: string, fill: Fill, written?: Written): Promise<void>;
  /** A file under an unused name, which the next file of the batch, `owner`, refers to. */
  create(path: string, owner: string, fill: Fill): Promise<void>;
  /** Not if another file has taken its place by then. */
  removeAfterwards(path: string): void;
  /** Last of all, renames the data files of `model`, which `fill` then replaces. `done` is told whether that worked. */
  moveAfterwards(moves: Move[], model: string, fill: Fill, done: (moved: boolean) => void): Promise<void>;
}

/** With a `batch`, which only the command gives, the saved files take effect with the rest of it. */
export type BatchedSaveOptions = SaveOptions & { batch?: FileBatch };

/**
 * What differs between Node and browsers. The build points "#platform" at one of the two.
 * A source that a function here gives is retained once, and the caller releases it.
 */
export interface Platform {
  /** Starts what the first `connect` would otherwise wait for. */
  preload(headStart?: HeadStart): Promise<void>;
  connect(interruptible: boolean): Promise<Connection>;
  /** Starts a worker that holds ONNX Runtime. */
  startRuntime(): Promise<RuntimeWorker>;

  /** A relative path is taken from `folder`. */
  openSource(input: FileInput, name: string, folder?: string): Promise<Source>;
  /** Looks for a data file beside the model that was opened from `input`. */
  findDataFile(input: FileInput, location: string): DataBinding;
  /** The files in a folder and in those below it, relative to it. Nothing if `path` is no folder. */
  filesUnder(path: string): string[] | undefined;
  /** Where files can be written: keeps them off those of a model that was just opened. */
  protect?(files: ModelFiles): void;
  /** Whether the path that it was opened from leads to another file by now. */
  wasReplaced?(source: Source): boolean;
  inFolder(path: string, folder?: string): string;
  /** How a recipe refers to the file at this path. */
  relativeName(path: string | URL, folder?: string): string;
  retain(source: Source): void;
  release(source: Source): void;

  /** Joins `content` without reading its ranges. */
  freeze(content: Content, name: string): Promise<Source>;
  toBlob(source: Source, options: CallOptions): Promise<Blob>;
  toBytes(source: Source, options: CallOptions): Promise<Uint8Array<ArrayBuffer>>;
  /** Nothing if the source is too large to hash here. */
  sha256(source: Source, options: CallOptions): Promise<string | undefined>;
  /** The model file appears whole or not at all: at once, or with the rest of `batch`. */
  writeFile(path: string, fill: Fill, batch?: FileBatch): Promise<void>;
  save(turn: Turn, path: string, options: BatchedSaveOptions): Promise<SavedFile[]>;
}
