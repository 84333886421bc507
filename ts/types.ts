// The types that operations' arguments and results are made of.

export type ElementType =
  | "float32"
  | "float64"
  | "float16"
  | "bfloat16"
  | "int8"
  | "int16"
  | "int32"
  | "int64"
  | "uint8"
  | "uint16"
  | "uint32"
  | "uint64"
  | "bool"
  | "string"
  | "complex64"
  | "complex128"
  | "float8_e4m3fn"
  | "float8_e4m3fnuz"
  | "float8_e5m2"
  | "float8_e5m2fnuz"
  | "float8_e8m0fnu"
  | "float6_e2m3fn"
  | "float6_e3m2fn"
  | "float4_e2m1fn"
  | "int4"
  | "uint4"
  | "int2"
  | "uint2";

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/**
 * `data` is laid out as ONNX's raw data: 16-bit floats are their bits in a Uint16Array, bool and narrower types are
 * bytes (4- and 2-bit ones packed), and complex numbers are interleaved floats.
 */
export interface TensorData {
  dtype: ElementType;
  shape: number[];
  data: TypedArray | string[];
}

/** A size, a symbol, or a negative number for a fresh symbol. */
export type Dim = number | bigint | string;

/** A scalar, nested arrays, text such as "[1, 2.5]", or a typed array. */
export type Elements = number | bigint | boolean | string | TypedArray | TensorData | readonly Elements[];

/** "main", the name of a function or graph, or a node's subgraph. */
export type ScopeReference =
  string | { node: NodeReference; attribute?: string; index?: number; scope?: ScopeReference };

/** In `namePattern`, `*` matches any text and `?` one character. Without `expect`, at least one node must match. */
export interface NodeSelector {
  opType?: string;
  namePattern?: string;
  expect?: number;
}

/** A node's name, the value that it makes, or a selector. */
export type NodeReference =
  string | (({ output: string } | { name: string } | NodeSelector) & { scope?: ScopeReference });

/** A path in Node, or the bytes themselves. */
export type FileInput = string | URL | Blob | Uint8Array | ArrayBuffer;

/** A file on a server that answers requests for ranges. In a browser it is read where it is, as a File would be. */
export interface RemoteFile {
  /** Absolute. The server must refuse it once the file has changed. */
  url: string;
  name: string;
  size: number;
}

/** How a recipe names a file or a second model. */
export interface FileReference {
  name: string;
  sha256?: string;
}

/** An open model, as `openModel` gives it. */
export interface ModelHandle {
  readonly name: string;
  readonly size: number;
  close(): void;
}

export type FileArgument = FileInput | FileReference;
export type ModelArgument = ModelHandle | FileArgument;

/** All that a query, a producer or a utility gives. The caller closes the models. */
export interface Products<Result, Made> {
  result: Result;
  warnings: string[];
  models: Made[];
}

export interface RecipeStep {
  op: string;
  [argument: string]: unknown;
}

export interface Recipe {
  version: number;
  steps: RecipeStep[];
}

export interface EditReport {
  op: string;
  /** A sentence for each change; empty if there was nothing to do. */
  changes: string[];
  warnings: string[];
}

export interface History {
  /** One for each edit or applied recipe. Those from `position` on are undone. */
  entries: { steps: RecipeStep[]; changes: string[] }[];
  position: number;
}

export interface Progress {
  activity: string;
  done: number;
  /** 0 if it is not known. */
  total: number;
}

export interface CallOptions {
  /** Cancels the call, which then rejects with CANCELLED and leaves the model as it was. */
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

/** Files by the name under which a model or a recipe refers to them. Of a list, the File's name or path counts. */
export type NamedFiles<Input = FileInput> = Readonly<Record<string, Input>> | readonly File[];

export interface OperationOptions extends CallOptions {
  /** The files and models that the arguments name. */
  attachments?: NamedFiles<FileInput | ModelHandle> | undefined;
  /** In Node, where to look for the others. Default: the working directory. */
  folder?: string | undefined;
  /** Takes the output of an operation that writes a file, piece by piece. */
  write?: ((bytes: Uint8Array<ArrayBuffer>) => void) | undefined;
}

export interface OpenOptions extends CallOptions {
  /** The model's data files, where there is no folder to find them in. */
  externalData?: NamedFiles<FileInput | RemoteFile> | undefined;
  /** The file's name, if the input has none. Its extension tells the format. */
  name?: string | undefined;
  /** Run `simplify` as the first edit. */
  simplify?: boolean | undefined;
  /** Called when the model was rebuilt from its file and edits, after its worker died or a call was cancelled. */
  onRecover?: (() => void) | undefined;
}

export interface SaveOptions extends CallOptions {
  /**
   * - "auto" (default): external data stays external, and a model past 2 GB gets it.
   * - "single": one file.
   * - "external": large tensors go to a data file.
   * - "keep": only the graph is written, and refers to the existing data files.
   */
  form?: "auto" | "single" | "external" | "keep" | undefined;
  /** The data file's name; implies "external". Default: the model's name plus ".data". */
  dataFile?: string | undefined;
  /** Spreads the data over files of at most this many bytes, or of a size such as "160MB"; implies "external". */
  maxDataSize?: number | string | undefined;
  /** Save even if the edits added errors, which is otherwise refused with NEW_ERRORS. */
  force?: boolean | undefined;
  /** Simplify what is saved. The open model does not change. */
  simplify?: boolean | undefined;
  /** Record inferred shapes in what is saved. The open model does not change. */
  inferShapes?: boolean | undefined;
  /** For a .json path: spaces for each level; 0 gives one line. Default: 2. */
  indent?: number | undefined;
  /** Told of what the saved model lacks: data whose file is missing, and in a text format unknown fields. */
  onWarning?: ((warning: string) => void) | undefined;
}

export interface SavedFile {
  path: string;
  size: number;
}

export type ParameterKind =
  | "boolean"
  | "integer"
  | "number"
  | "string"
  | "choice"
  | "choices"
  | "integers"
  | "strings"
  | "stringMap"
  | "elementType"
  | "dim"
  | "dims"
  | "dimMap"
  | "dimsMap"
  | "value"
  | "values"
  | "node"
  | "nodes"
  | "scope"
  | "elements"
  | "file"
  | "model"
  | "models"
  | "json"
  | "anything";

export interface ParameterDeclaration {
  name: string;
  /** Every kind also takes text as people type it. */
  kind: ParameterKind;
  help: string;
  required: boolean;
  default?: unknown;
  choices?: string[];
  positional?: boolean;
  type?: string;
  /** Another name that it answers to. */
  alias?: string;
  /** This entry is only the other name of that parameter: leave it out of forms. */
  aliasOf?: string;
}

export interface OperationDeclaration {
  name: string;
  kind: "edit" | "query" | "producer" | "utility";
  group: string;
  help: string;
  details: string;
  result: string;
  /** Serves the package or the page alone, and may change in any release. */
  internal: boolean;
  parameters: ParameterDeclaration[];
}

/** For `preload` in a browser. What is missing is loaded as usual. */
export interface HeadStart {
  /** A new Worker that runs the package's browser-worker.js. */
  worker?: object;
  /** The WebAssembly.Module of core.wasm. */
  core?: Promise<object | undefined>;
}
