// Between TensorFlow's type numbers, ONNX's type numbers and arrays.
import { elementTypeOf, typedArrayOf } from "../core/typed_arrays.js";
import { OnnxsmithError } from "../errors.js";
import type { ElementType, TypedArray } from "../types.js";
import { ask } from "./ask.js";

export type ArrayType = new (length: number) => TypedArray | string[];

/** ONNX's number for TensorFlow's. Quantized and reference types map as the type that stores them. */
export function mapTensorFlowDtype(dtype: number): Promise<number> {
  return ask("tfMapDataType", { dtype });
}

/** ONNX's number for a typed array, an array of strings, the class of either, or a name such as "float16". */
export async function mapArrayToOnnxDtype(array: TypedArray | string[] | ArrayType | ElementType): Promise<number> {
  if (typeof array === "string") return ask("tfTypeNumber", { dtype: array });
  const sample = typeof array === "function" ? new array(0) : array;
  if (ArrayBuffer.isView(sample)) return mapArrayToOnnxDtype(elementTypeOf(sample));
  if (Array.isArray(sample) && sample.every((item) => typeof item === "string")) return mapArrayToOnnxDtype("string");
  throw new OnnxsmithError("BAD_ARGUMENT", "Only a typed array or an array of strings has an element type.");
}

/** The class of a TensorData's `data` for ONNX's type number: Array for strings. */
export async function mapOnnxToArrayType(dtype: number): Promise<ArrayType> {
  if (dtype === 0) throw new OnnxsmithError("BAD_ARGUMENT", "The undefined element type has no array.");
  const name = await ask<ElementType>("tfTypeName", { dtype });
  return name === "string" ? Array<string> : (typedArrayOf(name, new ArrayBuffer(0)).constructor as ArrayType);
}

/** A sequence of tensors, in place of an element type. */
export class SeqType {
  /** ONNX's type number. */
  readonly dtype: number;

  constructor(dtype: number) {
    this.dtype = dtype;
  }

  equals(other: unknown): boolean {
    return other instanceof SeqType && other.dtype === this.dtype;
  }
}
