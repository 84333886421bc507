import type { BeforeAndAfter } from "./simplify.js";

export interface FuseResult {
  /** How many blocks became each operator. */
  fused: Record<string, number>;
  /** Without Constant nodes. */
  operators: BeforeAndAfter;
  /** The Softmax of each attention block that stays. */
  unfused: { name: string; output: string; reason: string }[];
}
