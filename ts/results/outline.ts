export interface OutlineValue {
  name: string;
  /** Such as "float32[N,3]". */
  type: string;
}

export interface OutlineNode {
  name: string;
  opType: string;
  domain: string;
  /** An empty optional slot is "". */
  inputs: string[];
  outputs: string[];
  /** A subgraph is an OutlineGraph. A large tensor gives only its dtype and shape, and a very long list its length. */
  attributes: Record<string, unknown>;
}

export interface OutlineGraph {
  name: string;
  /** Those without an initializer. */
  inputs: OutlineValue[];
  outputs: OutlineValue[];
  initializers: OutlineValue[];
  /** In file order. */
  nodes: OutlineNode[];
}

export interface Outline extends OutlineGraph {
  irVersion: number;
  opsets: { domain: string; version: number }[];
  functions: (OutlineGraph & { domain: string })[];
}
