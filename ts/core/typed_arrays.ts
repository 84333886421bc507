import type { ElementType, TypedArray } from "../types.js";

type TypedArrayConstructor = new (buffer: ArrayBuffer) => TypedArray;

/** The element types that have an array of their own. */
export const nativeArrays = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

const arrays: Partial<Record<ElementType, TypedArrayConstructor>> = {
  ...nativeArrays,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  complex64: Float32Array,
  complex128: Float64Array,
};

/** See TensorData for the array that each type has. */
export function typedArrayOf(dtype: ElementType, buffer: ArrayBuffer): TypedArray {
  return new (arrays[dtype] ?? Uint8Array)(buffer);
}

/** "float32" for a Float32Array. */
export function elementTypeOf(array: ArrayBufferView): ElementType {
  const tag = Object.prototype.toString.call(array);
  if (tag === "[object Float16Array]") return "float16";
  const found = Object.entries(nativeArrays).find(([, type]) => tag === `[object ${type.name}]`);
  return (found?.[0] ?? "uint8") as ElementType;
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}
