/** A size, a symbol, or null for a size with no name. */
export type DeclaredDim = number | string | null;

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
  /** Its elements index a table of this many rows. */
  indexLimit?: number;
  /** The integers that the graph tests it against. */
  comparedWith?: (number | bigint)[];
}

export interface RuntimeInterface {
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
}

export interface RunnableCopy {
  model: Uint8Array;
  /** Whether it draws random numbers from a seed, so that a run depends on those before it. */
  seeded: boolean;
  /** The files that the model's external data names. Their bytes are written out, end to end. */
  files: { path: string; size: number }[];
  /** The copy's outputs for each value and then each twin. A sequence has `itemDims`: its items' dims, each list ended by -1. */
  fetches: { elements: string; itemDims?: string }[];
}
