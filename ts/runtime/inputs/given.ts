// Checks what the user gave against what the model declares, and puts it in the form that the runtime takes.
import { OnnxsmithError, quoted } from "../../errors.js";
import type { RuntimePort } from "../../results/runtime.js";
import type { TensorData } from "../../types.js";
import { nameList } from "../messages.js";
import { elementCount, elementsOf, integerBounds, isFloat, isRunnable, makeTensor, shapeText } from "../tensors.js";
import type { Element, Feeds, RunnableType } from "../tensors.js";
import type { InputOptions, InputValue } from "./options.js";

export function typeOfInput(input: RuntimePort): RunnableType {
  if (isRunnable(input.dtype)) return input.dtype;
  const message = `Input ${quoted(input.name)} has type ${input.type}, which ONNX Runtime cannot take from JavaScript.`;
  throw new OnnxsmithError("UNSUPPORTED", message);
}

export function findInput(inputs: RuntimePort[], name: string, where: string): RuntimePort {
  const input = inputs.find((port) => port.name === name);
  if (input) return input;
  const known = nameList(inputs.map((port) => port.name));
  throw new OnnxsmithError("NOT_FOUND", `${quoted(name)}, in ${where}, is not an input. The inputs are ${known}.`);
}

function requireDeclaredShape(input: RuntimePort, shape: readonly number[]): void {
  const { dims } = input;
  const fits = (size: number, axis: number) => typeof dims?.[axis] !== "number" || dims[axis] === size;
  if (!dims || (dims.length === shape.length && shape.every(fits))) return;
  const message = `Input ${quoted(input.name)} has shape ${shapeText(dims)}, but was given ${shapeText(shape)}.`;
  throw new OnnxsmithError("SHAPE_MISMATCH", message);
}

/** The declared shape with that many elements. Where two sizes are open, the first is taken for a batch of one. */
function shapeForFlat(input: RuntimePort, count: number): number[] {
  if (!input.dims) return [count];
  const open = input.dims.flatMap((size, axis) => (typeof size === "number" ? [] : [axis]));
  const shape = input.dims.map((size) => (typeof size === "number" ? size : 1));
  if (open.length > 0) shape[open.at(-1)!] = Math.floor(count / elementCount(shape));
  const ambiguous = open.length > (open[0] === 0 ? 2 : 1);
  if (!ambiguous && elementCount(shape) === count) return shape;
  const trouble = ambiguous ? "do not settle. Give { shape, data }" : "do not fill";
  const message = `Input ${quoted(input.name)} has shape ${shapeText(input.dims)}, which ${count} elements ${trouble}.`;
  throw new OnnxsmithError("SHAPE_MISMATCH", message);
}

function flatten(input: RuntimePort, nested: unknown): { shape: number[]; elements: Element[] } {
  const shape: number[] = [];
  let level = [nested];
  while (Array.isArray(level[0])) {
    const { length } = level[0];
    if (!level.every((row) => Array.isArray(row) && row.length === length)) {
      throw new OnnxsmithError("BAD_VALUE", `The rows given for input ${quoted(input.name)} differ in length.`);
    }
    shape.push(length);
    level = level.flat();
  }
  return {
    shape,
    elements: level.map((element) => (typeof element === "boolean" ? Number(element) : (element as Element))),
  };
}

function unpack(input: RuntimePort, value: InputValue): { shape: number[]; elements: ArrayLike<Element> } {
  if (ArrayBuffer.isView(value)) {
    const bits = input.dtype === "float16" && value instanceof Uint16Array;
    const elements = bits ? elementsOf({ dtype: "float16", shape: [value.length], data: value }) : value;
    return { shape: shapeForFlat(input, value.length), elements };
  }
  if (typeof value === "object" && value !== null && "data" in value) {
    if (!Array.isArray(value.shape)) return unpack(input, value.data);
    const dtype = "dtype" in value ? value.dtype : value.data instanceof Uint16Array ? input.dtype : null;
    const typed = ArrayBuffer.isView(value.data);
    const elements = typed ? elementsOf({ ...value, dtype } as TensorData) : flatten(input, value.data).elements;
    return { shape: [...(value.shape as number[])], elements };
  }
  const { shape, elements } = flatten(input, value);
  return { shape: shape.length > 1 ? shape : shapeForFlat(input, elements.length), elements };
}

function fitTest(dtype: RunnableType): (element: Element) => boolean {
  if (dtype === "string") return (element) => typeof element === "string";
  if (isFloat(dtype)) return (element) => typeof element === "number" || typeof element === "bigint";
  const [least, greatest] = integerBounds(dtype);
  return (element) =>
    (typeof element === "bigint" || Number.isInteger(element)) &&
    Number(element) >= least &&
    Number(element) <= greatest;
}

function toFeed(input: RuntimePort, value: InputValue): TensorData {
  const dtype = typeOfInput(input);
  const { shape, elements } = unpack(input, value);
  if (elementCount(shape) !== elements.length) {
    const message = `Input ${quoted(input.name)} was given ${elements.length} elements for the shape ${shapeText(shape)}.`;
    throw new OnnxsmithError("SHAPE_MISMATCH", message);
  }
  requireDeclaredShape(input, shape);
  if (dtype === "float32" && elements instanceof Float32Array) return { dtype, shape, data: elements.slice() };
  const fits = fitTest(dtype);
  return makeTensor(dtype, shape, (index) => {
    const element = elements[index]!;
    if (fits(element)) return element;
    const message = `Input ${quoted(input.name)} has type ${dtype}, which cannot hold ${quoted(String(element))}.`;
    throw new OnnxsmithError("TYPE_MISMATCH", message);
  });
}

export function toFeeds(inputs: RuntimePort[], given: Record<string, InputValue>): Feeds {
  return new Map(
    Object.entries(given).map(([name, value]) => [name, toFeed(findInput(inputs, name, "the given inputs"), value)]),
  );
}

function requireSizes(sizes: readonly number[], name: string): void {
  if (sizes.every((size) => Number.isSafeInteger(size) && size >= 0)) return;
  throw new OnnxsmithError(
    "BAD_ARGUMENT",
    `Sizes are whole numbers of 0 or more, but ${quoted(name)} has ${sizes.join(", ")}.`,
  );
}

function requireRange(input: RuntimePort, [least, greatest]: readonly [number, number]): void {
  const dtype = typeOfInput(input);
  const fits = fitTest(dtype);
  if (Number.isFinite(greatest - least) && least <= greatest && fits(least) && fits(greatest)) return;
  const message = `${least} to ${greatest} is no range of values for input ${quoted(input.name)}, which has type ${dtype}.`;
  throw new OnnxsmithError("BAD_ARGUMENT", message);
}

/** A misspelt name must not quietly leave an input to chance. `symbols` are all that `sizes` may name. */
export function checkInputOptions(inputs: RuntimePort[], symbols: string[], options: InputOptions): void {
  if (!Number.isSafeInteger(options.seed ?? 0))
    throw new OnnxsmithError("BAD_ARGUMENT", "The seed must be a whole number.");
  for (const [symbol, sizes] of Object.entries(options.sizes ?? {})) {
    requireSizes([sizes].flat(), symbol);
    if (symbols.includes(symbol)) continue;
    const known =
      symbols.length > 0 ? `The symbols are ${nameList(symbols)}.` : "There are none: give an input's whole shape.";
    throw new OnnxsmithError("NOT_FOUND", `No input has a dimension called ${quoted(symbol)}. ${known}`);
  }
  for (const [name, shape] of Object.entries(options.shapes ?? {})) {
    requireSizes(shape, name);
    requireDeclaredShape(findInput(inputs, name, "the shapes"), shape);
  }
  for (const [name, range] of Object.entries(options.ranges ?? {}))
    requireRange(findInput(inputs, name, "the ranges"), range);
}

export function symbolsOf(inputs: RuntimePort[]): string[] {
  return [...new Set(inputs.flatMap((input) => input.dims ?? []).filter((size) => typeof size === "string"))];
}
