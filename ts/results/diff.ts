/** "renamed" means that nothing but names differs. */
export type ChangeKind = "added" | "removed" | "changed" | "renamed";

export interface DiffNode {
  /** Its id in the open model that it belongs to. */
  id: number;
  name: string;
  opType: string;
  /** The node, as operations name it. */
  reference: string | { output?: string; [key: string]: unknown };
}

/** In each change, `a` is missing for what was added and `b` for what was removed. */
export interface NodeChange {
  change: ChangeKind;
  a?: DiffNode;
  b?: DiffNode;
  /** Such as "strides: [1,1] -> [2,2]". */
  details: string[];
}

export interface WeightChange {
  change: ChangeKind;
  /** Its name in each model. */
  a?: string;
  b?: string;
  summary?: string;
  /** These two are there where the shapes agree and the data can be read. */
  differingElements?: number;
  /** The largest absolute difference between finite numbers. */
  largestDifference?: number;
}

export interface FieldChange {
  change: ChangeKind;
  /** Such as "input 'x'" or "opset". For a renamed input or output it is "input" or "output", and `a` and `b` are the names. */
  field: string;
  a?: string;
  b?: string;
}

export interface DiffResult {
  equal: boolean;
  /** They differ, and every change is "renamed". */
  onlyNames: boolean;
  metadata: FieldChange[];
  interface: FieldChange[];
  nodes: NodeChange[];
  weights: WeightChange[];
  /** The same for a person to read. */
  text: string;
}
