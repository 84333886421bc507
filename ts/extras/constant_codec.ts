import { runUtility } from "../calls.js";
import type { DecodedConstant, EncodedConstant } from "../results/constant_codec.js";
import type { Elements, ElementType } from "../types.js";

/** The Base64 of the values' little-endian bytes, as protobuf JSON has it in `rawData`. */
export async function encodeConstant(values: Elements, dtype: ElementType): Promise<string> {
  return (await runUtility<EncodedConstant>("encodeConstant", { values, dtype })).result.base64;
}

/** The inverse of `encodeConstant`. Integers beyond 2^53 are bigints. */
export async function decodeConstant(base64: string, dtype: ElementType): Promise<DecodedConstant["values"]> {
  return (await runUtility<DecodedConstant>("decodeConstant", { base64, dtype })).result.values;
}
