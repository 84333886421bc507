// Running and verifying. The code is loaded on first use, so that a program which only edits pays nothing for it.
import type { Model } from "../model.js";
import type { VerifyReport } from "../results/verify.js";
import type { VerifyOptions } from "../runtime/verify/options.js";
import type { TensorData } from "../types.js";

export type { InputOptions, InputValue } from "../runtime/inputs/options.js";
export type { RunOptions } from "../runtime/run.js";
export type { VerifyOptions };

/**
 * Runs both models on the same inputs and compares their outputs. A list of models, such as the parts of a split, runs
 * as a chain. A difference, or a model that cannot run, is in the report: test its `ok`.
 */
export async function verify(
  original: Model | readonly Model[],
  edited: Model | readonly Model[],
  options: VerifyOptions = {},
): Promise<VerifyReport> {
  return (await import("../runtime/verify.js")).verifyModels([original].flat(), [edited].flat(), options);
}

/** The arrays of a NumPy .npz file, compressed or not, by name. */
export async function readNpz(bytes: Uint8Array): Promise<Record<string, TensorData>> {
  return (await import("../runtime/npz.js")).readNpz(bytes);
}

/** The bytes of a NumPy .npz file. */
export async function writeNpz(tensors: Record<string, TensorData>): Promise<Uint8Array<ArrayBuffer>> {
  return (await import("../runtime/npz.js")).writeNpz(tensors);
}
