import type { NodeReference, ScopeReference } from "../types.js";

/** A tensor in an attribute. With `indices`, which are flat, it is sparse and `values` are those that are not zero. */
export interface TensorAttribute {
  dtype?: string;
  shape?: readonly number[];
  values?: unknown;
  base64?: string;
  indices?: readonly number[];
}

type AttributeItem = number | bigint | boolean | string | TensorAttribute;

/** Graphs and types are strings in ONNX's text syntax. `type` is needed only where no schema gives it. */
export type AttributeValue =
  | AttributeItem
  | readonly AttributeItem[]
  | { type: string; value: AttributeItem | readonly AttributeItem[] }
  | { ref: string; type?: string };

/** The name of a value, or plain numbers, which become a constant of the type that the node calls for. */
export type NodeInput = string | number | bigint | readonly (number | bigint)[];

/** A node to be made, as in `addNode`. */
export interface NewNode {
  opType: string;
  inputs?: readonly NodeInput[];
  outputs?: readonly string[];
  attributes?: Record<string, AttributeValue>;
  name?: string;
  outputCount?: number;
  domain?: string;
  domainVersion?: number;
}

export interface NewNodes {
  /** The names of the nodes that were made. */
  nodes: string[];
  /** The names of their outputs, in the same order. */
  outputs: string[];
}

export interface NewOutputs {
  outputs: string[];
}

export interface ConstantName {
  /** The name that holds the data: that of a copy, if only one reader of a shared constant was changed. */
  name: string;
}

export interface NodeDescription {
  name: string;
  opType: string;
  domain: string;
  /** An empty optional slot is "". */
  inputs: string[];
  outputs: string[];
  /** A large tensor is given without its values, and a graph as `{scope, nodeCount}`. */
  attributes: Record<string, AttributeValue>;
}

export interface FoundNode extends NodeDescription {
  /** Points at exactly this node, even if it has no name of its own. */
  reference: NodeReference;
  scope: ScopeReference;
}

export interface FoundNodes {
  nodes: FoundNode[];
}

export interface NodeSlot {
  node: FoundNode;
  /** Which of the node's inputs or outputs. */
  index: number;
}

export interface ValueDescription {
  name: string;
  scope: ScopeReference;
  /** The whole type: "float32[N,3]", "sequence<int64[]>", "unknown". */
  type: string;
  dtype: string | null;
  /** Sizes, symbols, and null for an unknown size. Null if the rank is unknown or it is no tensor. */
  shape: (number | string | null)[] | null;
  isInput: boolean;
  isOutput: boolean;
  isInitializer: boolean;
  /** Whether it is an initializer or the output of a Constant node. */
  isConstant: boolean;
  producer: NodeSlot | null;
  /** Every read, those in subgraphs too. */
  consumers: NodeSlot[];
}

export interface ScopeDescription {
  scope: ScopeReference;
  name: string;
  kind: "main" | "subgraph" | "function";
  /** For people: "'then_branch' of If node 'choose'". */
  description: string;
  parent: ScopeReference | null;
  nodeCount: number;
  inputs: string[];
  outputs: string[];
}

export interface ScopeList {
  scopes: ScopeDescription[];
}

export interface OperatorName {
  opType: string;
  domain: string;
  /** The opset in which it last changed, up to the model's. */
  sinceVersion: number;
}

export interface OperatorList {
  operators: OperatorName[];
}

export interface OperatorSlot {
  name: string;
  option: "single" | "optional" | "variadic";
  /** As ONNX writes them: "tensor(float)". Empty for a function, which declares none. */
  types: string[];
}

export interface OperatorAttribute {
  name: string;
  /** "float", "ints", "tensor", ...; "undefined" where a function does not say. */
  type: string;
  required: boolean;
  default?: AttributeValue;
}

export interface OperatorSchema extends OperatorName {
  inputs: OperatorSlot[];
  outputs: OperatorSlot[];
  attributes: OperatorAttribute[];
}
