import type { Problem } from "./problems.js";
import type { TensorSummary } from "./statistics.js";

/** An input, an output or a value_info entry, as the model declares it. */
export interface ValueRow {
  name: string;
  kind: "tensor" | "sparseTensor" | "sequence" | "map" | "optional" | "opaque" | "none";
  /** Null unless it is a tensor with an element type. */
  dtype: string | null;
  /** Sizes, symbols, and null for an unknown size. Null if the rank is unknown or it is no tensor. */
  shape: (number | string | null)[] | null;
  /** The whole type: "float32[N,3]", "sequence<int64[]>". */
  type: string;
  sizeInFile: number;
}

export interface InitializerRow {
  name: string;
  dtype: string;
  shape: number[];
  elementCount: number;
  /** The size of its data, wherever that lies. */
  byteSize: number;
  /** The size of its entry in the model file. */
  sizeInFile: number;
  /** The file that holds its data, if that is external. */
  dataFile?: string;
  /** Its elements, flat, if it has at most four. */
  values?: unknown[];
  /** Absent for strings and unreadable data, and if statistics were not asked for. */
  statistics?: TensorSummary;
}

/** Parameters are the elements of initializers and of Constant nodes, in every scope. */
export interface ParameterTotal {
  dtype: string;
  source: "initializer" | "constant";
  tensors: number;
  parameters: number;
  bytes: number;
}

/** What one run costs. A node's figures include its subgraphs and the function that it calls. */
export interface Cost {
  /** Elements of the constants that are read. */
  parameters: number;
  /** Multiply-accumulates of convolutions, matrix products, recurrent cells and attention. */
  macs: number;
  /** The size of the results. */
  activationBytes: number;
  /** False if a shape, a trip count or an operator is unknown, so that those two are a lower bound. */
  complete: boolean;
}

/** The costs are those of the main graph's nodes; a shared constant counts for its first reader. */
export interface OperatorRow extends Partial<Cost> {
  opType: string;
  /** Empty for ONNX's own. */
  domain: string;
  /** In every scope. */
  count: number;
}

export interface NodeCostRow extends Cost {
  id: number;
  name: string;
  opType: string;
  /** Its first output's name. */
  output: string;
}

export interface ModelCosts {
  macs: number;
  activationBytes: number;
  /** The most that inputs and results take at one time, when the main graph runs in file order. */
  peakActivationBytes: number;
  /** How many of the main graph's nodes have figures that are only a lower bound. */
  incompleteNodes: number;
  /** The sizes that symbols were taken to have. */
  symbols: { name: string; size: number }[];
  /** The main graph's nodes in file order; only with `perNode`. */
  nodes?: NodeCostRow[];
}

export interface SymbolRow {
  name: string;
  /** Where the main graph's inputs and outputs have it. Empty if only inner values do. */
  uses: { value: string; axis: number }[];
}

export interface ModelInfo {
  graphName: string;
  irVersion: number;
  producerName: string;
  producerVersion: string;
  domain: string;
  modelVersion: number | bigint;
  docString: string;
  metadata: { key: string; value: string }[];
  opsets: { domain: string; version: number }[];
  /** In the main graph. */
  nodeCount: number;
  /** In every subgraph and function too. */
  totalNodeCount: number;
  subgraphCount: number;
  functions: { name: string; domain: string; nodeCount: number }[];
  parameterCount: number;
  parameterBytes: number;
  parameterTotals: ParameterTotal[];
  /** Those without an initializer. */
  inputs: ValueRow[];
  outputs: ValueRow[];
  inputsWithInitializer: ValueRow[];
  /** The main graph's dense initializers. */
  initializers: InitializerRow[];
  /** `shape` and `elementCount` are those of the dense form. */
  sparseInitializers: InitializerRow[];
  valueInfos: ValueRow[];
  /** The most frequent first. */
  operators: OperatorRow[];
  symbols: SymbolRow[];
  /** Absent if costs were not asked for. */
  costs?: ModelCosts;
  problems: Problem[];
}

export interface InfoMarkdown {
  text: string;
}
