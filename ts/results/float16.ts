/** By value name: the least and the greatest element, and the smallest magnitude other than 0. Null is not finite. */
export type Float16Ranges = Record<string, (number | string | null)[]>;

export type Float16KeepReason =
  | "asked"
  | "measuredLarge"
  | "measuredSmall"
  | "sensitive"
  | "wholeNumbers"
  | "large"
  | "small"
  | "delicate"
  | "loopState"
  | "quantized"
  | "runtimeFault"
  | "unsupported";

export interface Float16Result {
  /** The number of nodes that now compute in float16. */
  converted: number;
  savedBytes: number;
  /** The nodes that still compute in float32, in running order. */
  kept: { name: string; opType: string; output: string; reason: Float16KeepReason }[];
}
