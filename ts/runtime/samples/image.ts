// A picture as a model's input.
import { OnnxsmithError, quoted } from "../../errors.js";
import type { DeclaredDim, RuntimePort } from "../../results/runtime.js";
import type { TensorData } from "../../types.js";
import { isCache, isMask, symbolAt } from "../inputs/roles.js";
import { elementCount, isFloat, shapeText } from "../tensors.js";
import { badOption } from "./options.js";
import type { ImageOptions } from "./options.js";
import { requireFewPixels, scaleUpright, turned } from "./picture.js";
import type { Picture, Size } from "./picture.js";

type Layout = NonNullable<ImageOptions["layout"]>;

/** Where the channels, the height and the width are among the last three axes. */
const AXES: Record<Layout, [number, number, number]> = { NCHW: [-3, -2, -1], NHWC: [-1, -3, -2] };
const CHANNEL_COUNTS: DeclaredDim[] = [1, 3, 4];
/** The shares of red, green and blue in grey, as in JPEG. */
const LUMA = [0.299, 0.587, 0.114];
const UNKNOWN_RANK: DeclaredDim[] = [1, null, null, null];
const MOST_ELEMENTS = 1 << 29;

/** 2 if the layout's channel axis is declared as one, 1 if it may be one, and 0 if not. */
function evidenceFor(layout: Layout, input: RuntimePort): number {
  const dims = input.dims ?? UNKNOWN_RANK;
  if (dims.length < 3) return 0;
  const axis = dims.length + AXES[layout][0];
  if (typeof dims[axis] === "number") return CHANNEL_COUNTS.includes(dims[axis]) ? 2 : 0;
  return /chan|^c$/i.test(symbolAt(input, axis) ?? "") ? 2 : 1;
}

export function imageFitness(input: RuntimePort): number {
  const evidence = Math.max(evidenceFor("NCHW", input), evidenceFor("NHWC", input));
  const suitsType = isFloat(input.dtype ?? "") || input.dtype === "uint8" || (input.dims?.length ?? 0) > 3;
  if (evidence === 0 || !suitsType || input.dtype === "bool" || isCache(input)) return 0;
  return (isMask(input) ? 0 : 4) + (input.dims?.length === 3 ? 0 : 2) + evidence;
}

function layoutOf(input: RuntimePort, given: Layout | undefined): Layout {
  const [first, last] = [evidenceFor("NCHW", input), evidenceFor("NHWC", input)];
  const about = `Input ${quoted(input.name)} has shape ${shapeText(input.dims ?? [])}`;
  // Of three axes, a first of size 1 may as well be the batch.
  const mayBeBatch = input.dims?.length === 3 && input.dims[0] === 1;
  if (!given && first === 2 && last === 2 && !mayBeBatch)
    throw new OnnxsmithError(
      "AMBIGUOUS",
      `${about}, in which the channels may be first or last. Give the image's layout.`,
    );
  const layout = given ?? (last > first || last === 2 ? "NHWC" : "NCHW");
  if (evidenceFor(layout, input) > 0) return layout;
  throw new OnnxsmithError(
    "SHAPE_MISMATCH",
    `${about}, which is no ${given ? `${given} ` : ""}picture of 1, 3 or 4 channels.`,
  );
}

function shapeFor(input: RuntimePort, layout: Layout, own: Size, { size }: ImageOptions): number[] {
  const dims = input.dims ?? UNKNOWN_RANK;
  const [channelAxis, heightAxis, widthAxis] = AXES[layout].map((axis) => dims.length + axis) as [
    number,
    number,
    number,
  ];
  const [height, width = height] = [size].flat();
  const shape = dims.map((declared) => (typeof declared === "number" ? declared : 1));
  // [N,28,28] is a batch of grey pictures.
  const isBatch = channelAxis === 0 && evidenceFor(layout, input) < 2;
  if (typeof dims[channelAxis] !== "number" && !isBatch) shape[channelAxis] = 3;
  // A size that contradicts the declared one is refused with every other wrong shape.
  shape[heightAxis] = height ?? (typeof dims[heightAxis] === "number" ? dims[heightAxis] : own.height);
  shape[widthAxis] = width ?? (typeof dims[widthAxis] === "number" ? dims[widthAxis] : own.width);
  if (elementCount(shape) <= MOST_ELEMENTS) return shape;
  throw new OnnxsmithError(
    "LIMIT",
    `An input of shape ${shapeText(shape)} is too large to run. Give the image's size.`,
  );
}

/** Reads the picture at `size`, as red, green, blue and alpha. */
function fitted(
  picture: Picture,
  size: Size,
  fit: ImageOptions["fit"],
  keepAlpha: boolean,
): ReturnType<typeof scaleUpright> {
  const own = turned(picture, picture.orientation);
  const wider = own.width / own.height / (size.width / size.height);
  const whole = { width: 1, height: 1 };
  if (fit === "crop")
    return scaleUpright(picture, size, { width: Math.min(1, 1 / wider), height: Math.min(1, wider) }, keepAlpha);
  if (fit !== "pad") return scaleUpright(picture, size, whole, keepAlpha);
  const width = Math.max(1, Math.round(size.width * Math.min(1, wider)));
  const height = Math.max(1, Math.round(size.height * Math.min(1, 1 / wider)));
  const [left, top] = [(size.width - width) >> 1, (size.height - height) >> 1];
  const read = scaleUpright(picture, { width, height }, whole, keepAlpha);
  return (row, column, channel) =>
    row < top || row >= top + height || column < left || column >= left + width
      ? 0
      : read(row - top, column - left, channel);
}

/** For each channel, what turns a brightness from 0 to 1 into the input's number. */
function normalizers(input: RuntimePort, channels: number, options: ImageOptions): ((brightness: number) => number)[] {
  const floats = isFloat(input.dtype ?? "");
  const { mean = 0, std = 1, max = floats ? 1 : 255 } = options;
  const [means, stds] = [[mean].flat(), [std].flat()];
  if (![means, stds].every(({ length }) => length === 1 || length === channels))
    throw badOption(
      `Input ${quoted(input.name)} has ${channels} channels: give one mean and std, or ${channels} of each.`,
    );
  if (options.max === undefined && [...means, ...stds].some((number) => number > max))
    throw badOption(
      `Pixels go from 0 to ${max}, and the mean or std is greater. If they should go to 255, give that as the image's max.`,
    );
  return Array.from({ length: channels }, (_, channel) => {
    const [middle, spread] = [means[channel] ?? means[0]!, stds[channel] ?? stds[0]!];
    const normalize = (brightness: number) => (brightness * max - middle) / spread;
    return floats ? normalize : (brightness) => Math.round(normalize(brightness));
  });
}

/** A batch of fixed size is filled with copies. */
export function imageAsInput(picture: Picture, input: RuntimePort, options: ImageOptions): TensorData {
  const layout = layoutOf(input, options.layout);
  const shape = shapeFor(input, layout, turned(picture, picture.orientation), options);
  const [channels, height, width] = AXES[layout].map((axis) => shape.at(axis)!) as [number, number, number];
  const data = new Float32Array(elementCount(shape));
  if (data.length === 0) return { dtype: "float32", shape, data };
  requireFewPixels({ width, height });
  const read = fitted(picture, { width, height }, options.fit, channels === 4);
  const [channelStep, pixelStep] = layout === "NCHW" ? [height * width, 1] : [1, channels];
  normalizers(input, channels, options).forEach((normalize, channel) => {
    const source = options.channels === "BGR" && channel < 3 ? 2 - channel : channel;
    for (let row = 0, at = channel * channelStep; row < height; row++) {
      for (let column = 0; column < width; column++, at += pixelStep) {
        const grey = channels === 1 && LUMA.reduce((sum, share, index) => sum + share * read(row, column, index), 0);
        data[at] = normalize(grey === false ? read(row, column, source) : grey);
      }
    }
  });
  const length = channels * height * width;
  for (let start = length; start < data.length; start += length) data.copyWithin(start, 0, length);
  return { dtype: "float32", shape, data };
}
