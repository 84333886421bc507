import type { Model } from "../model.js";
import type { ConstantName } from "../results/surgery.js";
import type { CallOptions, EditReport, Elements, NodeReference, ScopeReference, TensorData } from "../types.js";

export interface ConstantChoice {
  name: string;
  /** The subgraph or function in which the name is looked up. */
  scope?: ScopeReference;
}

function isTensorData(values: Elements): values is TensorData {
  return typeof values === "object" && "dtype" in values;
}

/**
 * Replaces a constant by what `convert` makes of it. A TensorData may have another type and shape; other values keep
 * both. The recipe records the values as a `setConstant` step, so it replays without the callback.
 * With `node`, only that reader sees the change.
 */
export async function mapConstant(
  model: Model,
  { node, ...choice }: ConstantChoice & { node?: NodeReference },
  convert: (tensor: TensorData) => Elements | Promise<Elements>,
  options: CallOptions = {},
): Promise<EditReport & ConstantName> {
  const values = await convert(await model.getConstant(choice, options));
  const typed = isTensorData(values) ? { dtype: values.dtype, shape: values.shape } : {};
  return model.setConstant({ ...choice, node, values, ...typed }, options);
}

/** A constant as a .npy file. Types that NumPy lacks are widened to float32, int8 or uint8. */
export async function exportNpy(
  model: Model,
  choice: ConstantChoice & { dequantize?: boolean },
  options: CallOptions = {},
): Promise<Blob> {
  const pieces: Blob[] = [];
  const write = (bytes: Uint8Array<ArrayBuffer>): void => void pieces.push(new Blob([bytes]));
  await model.query("exportConstant", { ...choice, format: "npy" }, { ...options, write });
  return new Blob(pieces);
}
