// A decoded picture, and its scaling.
import { messageOf, OnnxsmithError } from "../../errors.js";

/** Red, green, blue and alpha, each from 0 to 1. */
export const PIXEL = 4;
export const MOST_PIXELS = 100_000_000;

/** As it is stored. Rows are read one at a time, since floats for all of a large photo would take a gigabyte. */
export interface Picture {
  width: number;
  height: number;
  /** EXIF's number for how it must be turned and mirrored to be upright. */
  orientation: number;
  readRow(row: number, pixels: Float32Array): void;
}

export interface Size {
  width: number;
  height: number;
}

export const tooManyPixels = (): OnnxsmithError =>
  new OnnxsmithError("LIMIT", `The picture has more than ${MOST_PIXELS / 1e6} million pixels.`);

export function requireFewPixels({ width, height }: Size): void {
  if (width * height > MOST_PIXELS) throw tooManyPixels();
}

export function damaged(format: string, cause: unknown): OnnxsmithError {
  return new OnnxsmithError("BAD_VALUE", `This ${format} file cannot be read (${messageOf(cause)}).`, { cause });
}

/** Orientations from 5 on exchange rows and columns. */
export function turned({ width, height }: Size, orientation: number): Size {
  return orientation >= 5 ? { width: height, height: width } : { width, height };
}

interface Tap {
  first: number;
  weights: number[];
}

/** Linear interpolation, widened when shrinking so that every pixel counts. It covers the middle `share` of the source. */
function tapsFor(sourceSize: number, size: number, share: number): Tap[] {
  const step = (sourceSize * share) / size;
  const reach = Math.max(1, step);
  return Array.from({ length: size }, (_, index) => {
    const centre = (sourceSize * (1 - share)) / 2 + (index + 0.5) * step - 0.5;
    const first = Math.max(0, Math.floor(centre - reach) + 1);
    const last = Math.min(sourceSize - 1, Math.ceil(centre + reach) - 1);
    const weights = Array.from({ length: last - first + 1 }, (_, at) => 1 - Math.abs(first + at - centre) / reach);
    const sum = weights.reduce((total, weight) => total + weight, 0);
    return { first, weights: weights.map((weight) => weight / sum) };
  });
}

function layOnWhite(pixels: Float32Array): void {
  for (let at = 0; at < pixels.length; at += PIXEL) {
    const alpha = pixels[at + 3]!;
    if (alpha === 1) continue;
    for (let channel = 0; channel < 3; channel++) pixels[at + channel] = pixels[at + channel]! * alpha + 1 - alpha;
  }
}

function scaleRow(pixels: Float32Array, taps: Tap[]): Float32Array {
  const row = new Float32Array(taps.length * PIXEL);
  taps.forEach(({ first, weights }, column) => {
    for (let channel = 0; channel < PIXEL; channel++) {
      let sum = 0;
      for (let at = 0; at < weights.length; at++) sum += weights[at]! * pixels[(first + at) * PIXEL + channel]!;
      row[column * PIXEL + channel] = sum;
    }
  });
  return row;
}

function scale(picture: Picture, size: Size, shares: Size, keepAlpha: boolean): Float32Array {
  const across = tapsFor(picture.width, size.width, shares.width);
  const source = new Float32Array(picture.width * PIXEL);
  const scaled = new Float32Array(size.width * size.height * PIXEL);
  const rows = new Map<number, Float32Array>();
  tapsFor(picture.height, size.height, shares.height).forEach(({ first, weights }, row) => {
    for (const done of rows.keys()) if (done < first) rows.delete(done);
    weights.forEach((weight, at) => {
      if (!rows.has(first + at)) {
        picture.readRow(first + at, source);
        if (!keepAlpha) layOnWhite(source);
        rows.set(first + at, scaleRow(source, across));
      }
      const pixels = rows.get(first + at)!;
      for (let index = 0, to = row * pixels.length; index < pixels.length; index++)
        scaled[to++]! += weight * pixels[index]!;
    });
  });
  return scaled;
}

/** Scales the middle of the upright picture, `shares` of its width and height, to `size`. Gives a reader of the result. */
export function scaleUpright(
  picture: Picture,
  size: Size,
  shares: Size,
  keepAlpha: boolean,
): (row: number, column: number, channel: number) => number {
  const { orientation } = picture;
  const stored = turned(size, orientation);
  const pixels = scale(picture, stored, turned(shares, orientation), keepAlpha);
  const [mirrored, upsideDown] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
  return (row, column, channel) => {
    const x = orientation >= 5 ? row : column;
    const y = orientation >= 5 ? column : row;
    const at = (upsideDown ? stored.height - 1 - y : y) * stored.width + (mirrored ? stored.width - 1 - x : x);
    return pixels[at * PIXEL + channel]!;
  };
}
