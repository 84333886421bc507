import { runUtility } from "../calls.js";
import type { Model } from "../model.js";
import type { CallOptions, Dim, ElementType, FileInput } from "../types.js";
import { ask } from "./ask.js";

/** A tensor is named "node:port", or "node" for port 0. */
export interface TensorFlowOptions extends CallOptions {
  /** Tensors to feed; the graph is cut at each. The placeholders that the outputs still need are added. */
  inputs?: readonly string[] | undefined;
  /** Default: the tensors that depend on an input and that nothing reads. */
  outputs?: readonly string[] | undefined;
  /** Shapes of inputs, in TensorFlow's layout. */
  shapes?: Readonly<Record<string, readonly Dim[]>> | undefined;
  /** Types of inputs, for a cut where the graph does not tell. */
  types?: Readonly<Record<string, ElementType>> | undefined;
  /** Default: 14. */
  opset?: number | undefined;
  /** Default: true. */
  simplify?: boolean | undefined;
  /** Whether an input without a rank gets the one that its readers suggest. Default: true. */
  assumeRanks?: boolean | undefined;
  /** Hears of what converted but may surprise, such as dropout that is still active. */
  onWarning?: ((warning: string) => void) | undefined;
}

/** Converts a frozen TensorFlow graph. Inputs and outputs keep TensorFlow's names ("x:0") and layout. */
export async function fromTensorFlow(source: FileInput, options: TensorFlowOptions = {}): Promise<Model> {
  const { signal, onProgress, onWarning, ...args } = options;
  const { models, warnings } = await runUtility("fromTensorFlow", { ...args, file: source }, { signal, onProgress });
  for (const warning of warnings) onWarning?.(warning);
  return models[0] as Model;
}

/** The TensorFlow operators that convert, sorted. */
export function supportedOperators(): Promise<string[]> {
  return ask("tfSupportedOperators");
}
