/** A size, a symbol, or null for a size with no name. */
export type DeclaredDim = number | string | null;

/** A number, a symbol, or an operation on such. "floor" divides and rounds down. */
export type SizeFormula = number | string | { apply: "sum" | "product" | "floor" | "min"; operands: SizeFormula[] };

/** An input or an output, as the runtime sees it. */
export interface RuntimePort {
  name: string;
  /** The declared type, for messages. */
  type: string;
  /** Null unless a tensor can stand for it. */
  dtype: string | null;
  /** Null for an unknown rank. */
  dims: DeclaredDim[] | null;
  /** For a map that is passed as a row of numbers: the key of each column. */
  keys: string[];
  /** What those of an input's dims stand for that are expressions, such as "past + 1". */
  formulas?: Record<string, SizeFormula>;
  /** Its elements index a table of this many rows. */
  indexLimit?: number;
  /** The integers that the graph tests it against. */
  comparedWith?: (number | bigint)[];
}

export interface RuntimeInterface {
  irVersion: number;
  opset: number;
  /** "stored" if only constants are float16, and each is cast at once. */
  float16: "none" | "stored" | "computed";
  inputs: RuntimePort[];
  /** Inputs with an initializer, which may be fed but need not be. */
  overridable: RuntimePort[];
  outputs: RuntimePort[];
}

export interface RuntimeValue {
  name: string;
  opType: string;
  dims: DeclaredDim[] | null;
  /** False if it follows from constants and the inputs' shapes alone. */
  fromData: boolean;
  /** The float value that this one, dequantized, stands for. */
  twinOf?: string;
}

export interface RuntimeValues {
  /** In running order. */
  values: RuntimeValue[];
  constants: string[];
  /** The nodes, in running order. */
  steps: { reads: string[]; makes: string[] }[];
}

/** A value that a probe measures, and where its numbers begin. A name may have several rows. */
export interface ProbeRow {
  name: string;
  dtype: string;
  offset: number;
}

/** A number, or "Infinity", "-Infinity" or "NaN", which JSON lacks. */
export type RangeEnd = number | string;

/** By name: a value's least and greatest element, and its smallest magnitude above zero if it has one. */
export type ValueRanges = Record<string, [RangeEnd, RangeEnd, number | null]>;

export interface RunnableCopy {
  model: Uint8Array;
  /** Whether it draws random numbers from a seed, so that a run depends on those before it. */
  seeded: boolean;
  /** The files that the model's external data names. Their bytes are written out, end to end. */
  files: { path: string; size: number }[];
  /** The copy's outputs for each value and then each twin. A sequence has `itemDims`: its items' dims, each list ended by -1. */
  fetches: { elements: string; itemDims?: string }[];
  /** On request. The node at place 7 is named "@node7@" in the copy, and so are its outputs. */
  nodes?: { id: number; name: string; opType: string; output: string }[];
  /** The output that holds what was measured, if anything is. */
  probe?: { numbers: string; rows: ProbeRow[] };
}
