// The requests that src/editor/service.cpp answers, and how they reach it.
import type { Failure } from "../errors.js";
import type {
  FileReference,
  History,
  OperationDeclaration,
  OperationOptions,
  Progress,
  Recipe,
  EditReport,
} from "../types.js";
import type { Source } from "./source.js";

export interface SourceHandle {
  id: number;
  size: number;
}

export type DataHandle = { location: string } & ({ source: SourceHandle } | { problem: string });

export interface AttachmentHandles {
  files: { name: string; source: SourceHandle }[];
  models: { name: string; source: SourceHandle; data: DataHandle[] }[];
}

export interface Plan {
  /** The model file, then its data files. A piece's `id` is a source's, or an index for `readComputed`. */
  files: {
    name: string;
    existing: boolean;
    size: number;
    pieces: [kind: "source" | "inline" | "computed", id: number, offset: number, length: number][];
  }[];
  inline: Uint8Array<ArrayBuffer>;
  /** The data files that it refers to and does not have. Neither is there for a snapshot. */
  missing?: string[];
  warnings?: string[];
}

/** See SaveOptions in src/io/save_plan.h. */
export interface PlanRequest {
  form: string;
  dataName?: string | undefined;
  modelName?: string | undefined;
  takenNames?: string[] | undefined;
  maxDataSize?: string | undefined;
  force?: boolean | undefined;
}

export interface NamedDataFile {
  location: string;
  /** Whether a save over the model may remove it. */
  own: boolean;
}

export interface Outcome {
  result: unknown;
  warnings: string[];
  produced: { name: string; plan: Plan; addedErrors: string[] }[];
}

type Nothing = Record<string, never>;

/** For each method, its fields and its answer. */
export interface Requests {
  operations: [Nothing, OperationDeclaration[]];
  open: [{ source: SourceHandle; name: string; inheritedErrors?: string[] | undefined }, locations: string[]];
  bind: [{ data: DataHandle[] }, null];
  dataFilesOf: [{ source: SourceHandle; name: string }, NamedDataFile[]];
  attachmentsOf: [{ recipe: string }, (FileReference & { isModel: boolean })[]];
  apply: [{ recipe: string } & AttachmentHandles, EditReport[]];
  query: [{ name: string; args: unknown } & AttachmentHandles, Outcome];
  utility: [{ name: string; args: unknown } & AttachmentHandles, Outcome];
  undo: [Nothing, boolean];
  redo: [Nothing, boolean];
  recipe: [Nothing, Recipe];
  history: [Nothing, History];
  checkEdits: [Nothing, null];
  newErrorCodes: [Nothing, string[]];
  plan: [PlanRequest, Plan];
  /** Valid until the next request of another method. */
  readComputed: [{ index: number; offset: number; length: number }, Uint8Array<ArrayBuffer>];
}

/** Sole use of a session, for the length of one public call. */
export interface Turn {
  readonly options: OperationOptions;
  send<Method extends keyof Requests>(method: Method, fields: Requests[Method][0]): Promise<Requests[Method][1]>;
  /** Makes `source` readable to the core: for this turn, or for good if a change of state is sent with it. */
  lend(source: Source): SourceHandle;
  sourceWithId(id: number): Source;
}

export interface Envelope {
  request: string;
  /** Sources that the core has not been told of, and those that it no longer needs. */
  added: [id: number, source: Source][];
  dropped: number[];
}

export interface Listeners {
  write(bytes: Uint8Array<ArrayBuffer>): void;
  progress(progress: Progress): void;
}

export interface Answer {
  value: unknown;
  heapBytes: number;
}

/** The compiled core, and by their names the modules that load on demand: an address until one has been loaded. */
export interface Core {
  module: WebAssembly.Module;
  onDemand: Record<string, string | WebAssembly.Module>;
}

export type ToWorker = { core: Core } | { envelope: Envelope };
export type FromWorker =
  | { answer: Answer }
  | { failure: Failure }
  | { bytes: Uint8Array<ArrayBuffer> }
  | { progress: Progress }
  | { loaded: Core["onDemand"] };
