/** One part of a {@link SplitPlan}. */
export interface PlannedPart {
  /** By default "part-1", "part-2", ... */
  name?: string;
  outputs: string[];
  /** By default, what it needs of its siblings' outputs and of the inputs of its parent or the model. */
  inputs?: string[];
  /** The name of the part to cut it from. */
  parent?: string;
  /** Another model to cut it from: a path relative to the plan, or in the API a key of the option `attachments`. */
  source?: string;
  /** The plain file name to write it to. By default its name, with ".onnx". */
  file?: string;
}

export interface SplitPlan {
  version: 1;
  parts: PlannedPart[];
}

export interface PartPort {
  name: string;
  /** Such as "float32[N,3,?]". */
  type: string;
}

export interface SplitPart {
  name: string;
  /** A plain file name, in the folder of split.json. */
  file: string;
  nodeCount: number;
  weightBytes: number;
  /** `from` names the part that gives the value, and is null for an input of the whole. */
  inputs: (PartPort & { from: string | null })[];
  outputs: PartPort[];
}

/** The content of split.json. */
export interface SplitManifest {
  format: "onnxsmith-split";
  version: 1;
  /** The name of the graph that was split. */
  graph: string;
  /** The names of the inputs and outputs of the whole, in order. */
  inputs: string[];
  outputs: string[];
  /** In running order. */
  parts: SplitPart[];
  /** Parts of a plan that are not in the chain: a parent that its children replace, or a child that is only a sample. */
  otherParts?: SplitPart[];
}

export interface SplitPreview {
  /** A constant's node is in each part that reads it. A part cut from another source has no ids. */
  parts: (SplitPart & { nodeIds: number[] })[];
  /** Values at the cuts whose type or rank inference cannot give. */
  untyped: string[];
  warnings: string[];
}

/**
 * Which outputs feed which inputs: `["y=x"]`, `[["y", "x"]]`, `{ y: "x" }` or `{ y: ["a", "b"] }`. "2:y" is the `y` of the
 * second model alone.
 */
export type Connections = string | (string | [string, string])[] | Record<string, string | string[]>;

export interface MergeReport {
  /** `from` and `to` are places in the list of models, counted from 0. */
  connections: { from: number; output: string; to: number; input: string }[];
  changes: string[];
  warnings: string[];
}
