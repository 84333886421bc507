// The little arithmetic on tensors that feeding and comparing two models takes.
import { nativeArrays } from "../core/typed_arrays.js";
import type { TensorData } from "../types.js";
import { decodeFloat16, encodeFloat16 } from "./float16.js";

/** A tensor, or a sequence of them. */
export type RunValue = TensorData | TensorData[];
export type Feeds = Map<string, TensorData>;
export type Element = number | bigint | string;

/** The element types that ONNX Runtime's JavaScript API can pass. */
const ARRAYS = { ...nativeArrays, float16: Uint16Array, bool: Uint8Array, string: Array<string> };

export type RunnableType = keyof typeof ARRAYS;

export const isRunnable = (dtype: string | null): dtype is RunnableType => dtype !== null && dtype in ARRAYS;
export const isFloat = (dtype: string): boolean => dtype.startsWith("float");
export const elementCount = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);
export const shapeText = (shape: readonly (number | string | null)[]): string =>
  `[${shape.map((size) => size ?? "?").join(",")}]`;
export const sameItems = <Item>(left: readonly Item[], right: readonly Item[]): boolean =>
  left.length === right.length && left.every((item, index) => item === right[index]);

/** The least and the greatest value of an integer type or of bool. */
export function integerBounds(dtype: RunnableType): [number, number] {
  if (dtype === "bool") return [0, 1];
  const count = 2 ** Number(dtype.replace(/\D/g, ""));
  return dtype.startsWith("u") ? [0, count - 1] : [-count / 2, count / 2 - 1];
}

/** The elements as they are meant: float16 decoded, all others as stored. */
export function elementsOf(tensor: TensorData): ArrayLike<Element> {
  return tensor.dtype === "float16" ? decodeFloat16(tensor.data as Uint16Array) : tensor.data;
}

export function hasNaN(value: RunValue): boolean {
  return [value].flat().some((tensor) => isFloat(tensor.dtype) && (elementsOf(tensor) as Float32Array).includes(NaN));
}

function allocate(dtype: string, shape: number[]): [TensorData, Element[]] {
  const data = new ARRAYS[dtype as RunnableType](elementCount(shape));
  return [{ dtype, shape, data } as TensorData, data as Element[]];
}

function storedForm(dtype: RunnableType): (element: Element) => Element {
  if (dtype === "string") return String;
  if (dtype === "float16") return (element) => encodeFloat16(Number(element));
  if (dtype === "bool") return (element) => (Number(element) === 0 ? 0 : 1);
  if (dtype !== "int64" && dtype !== "uint64") return Number;
  return (element) =>
    typeof element === "number" ? BigInt(Number.isFinite(element) ? Math.trunc(element) : 0) : element;
}

export function makeTensor(dtype: RunnableType, shape: number[], elementAt: (index: number) => Element): TensorData {
  const [tensor, data] = allocate(dtype, shape);
  const store = storedForm(dtype);
  for (let index = 0; index < data.length; index++) data[index] = store(elementAt(index));
  return tensor;
}

export function cast(tensor: TensorData, dtype: RunnableType): TensorData {
  if (tensor.dtype === dtype) return tensor;
  const elements = elementsOf(tensor);
  return makeTensor(dtype, tensor.shape, (index) => elements[index]!);
}

function pick(tensor: TensorData, shape: number[], sourceOf: (index: number) => number): TensorData {
  const [picked, data] = allocate(tensor.dtype, shape);
  for (let index = 0; index < data.length; index++) data[index] = tensor.data[sourceOf(index)]!;
  return picked;
}

const strideOf = (shape: number[], axis: number): number => elementCount(shape.slice(axis + 1));

export function transpose(tensor: TensorData, perm: number[]): TensorData {
  const shape = perm.map((axis) => tensor.shape[axis]!);
  const strides = perm.map((axis) => strideOf(tensor.shape, axis));
  return pick(tensor, shape, (index) => {
    let source = 0;
    for (let axis = shape.length - 1, rest = index; axis >= 0; axis--) {
      source += (rest % shape[axis]!) * strides[axis]!;
      rest = Math.floor(rest / shape[axis]!);
    }
    return source;
  });
}

export const inversePermutation = (perm: number[]): number[] => perm.map((_, axis) => perm.indexOf(axis));

export function slice(tensor: TensorData, axis: number, start: number, size: number): TensorData {
  const stride = strideOf(tensor.shape, axis);
  const [kept, whole] = [size * stride, tensor.shape[axis]! * stride];
  const shape = tensor.shape.map((other, index) => (index === axis ? size : other));
  return pick(tensor, shape, (index) => Math.floor(index / kept) * whole + start * stride + (index % kept));
}

/** The pieces must have one type, and one shape but for `axis`. */
export function concat(pieces: TensorData[], axis: number): TensorData {
  const first = pieces[0]!;
  const length = pieces.reduce((sum, piece) => sum + piece.shape[axis]!, 0);
  const shape = first.shape.map((size, index) => (index === axis ? length : size));
  const [joined, data] = allocate(first.dtype, shape);
  const stride = strideOf(shape, axis);
  for (let row = 0, at = 0; at < data.length; row++) {
    for (const piece of pieces) {
      const run = piece.shape[axis]! * stride;
      for (let index = 0; index < run; index++) data[at++] = piece.data[row * run + index]!;
    }
  }
  return joined;
}
