import type { TensorData } from "../../types.js";

type Nested = number | bigint | boolean | string | readonly Nested[];

/**
 * A tensor, a typed array, or a number or nested list. A flat array takes the input's declared shape. Elements are
 * converted to the input's type if they fit it.
 */
export type InputValue =
  TensorData | { shape: readonly number[]; data: TensorData["data"] | readonly Nested[] } | TensorData["data"] | Nested;

/** How the inputs that are not given are made. */
export interface InputOptions {
  /** The same seed gives the same inputs. The default is 0. */
  seed?: number;
  /** Sizes for symbolic dimensions. `verify` takes a list too, and makes a trial for each. */
  sizes?: Record<string, number | readonly number[]>;
  /** Whole shapes, by input name: for dimensions that have no symbol. */
  shapes?: Record<string, readonly number[]>;
  /** The least and the greatest value, by input name. */
  ranges?: Record<string, readonly [number, number]>;
}
