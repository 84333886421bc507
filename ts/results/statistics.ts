/** NaNs and infinities are counted and otherwise left out. Complex numbers count by their magnitude. */
export interface TensorSummary {
  /** Null, like `mean` and `max`, if no element is finite. */
  min: number | null;
  mean: number | null;
  max: number | null;
  nans: number;
  infinities: number;
}

export interface ConstantStatistics extends TensorSummary {
  name: string;
  dtype: string;
  shape: number[];
  elementCount: number;
  standardDeviation: number | null;
  zeros: number;
  /** Bin `i` counts the elements from `start + i * binWidth` up to the next bin; the last includes its end. */
  histogram: { start: number; binWidth: number; counts: number[] };
}
