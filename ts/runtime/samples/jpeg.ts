import { messageOf } from "../../errors.js";
import { loadJpeg } from "./decoders.js";
import { orientationOfJpeg } from "./exif.js";
import { damaged, MOST_PIXELS, PIXEL, tooManyPixels } from "./picture.js";
import type { Picture } from "./picture.js";

const OPTIONS = { useTArray: true, maxResolutionInMP: MOST_PIXELS / 1e6, maxMemoryUsageInMB: 3072 } as const;

const [ADOBE_SEGMENT, START_OF_SCAN] = [0xee, 0xda];

/** Adobe's segment says whether the colours are stored as YCbCr. The decoder heeds its yes, and overlooks its no. */
function hasAdobeSegment(bytes: Uint8Array): boolean {
  for (
    let at = 2;
    at + 9 <= bytes.length && bytes[at + 1] !== START_OF_SCAN;
    at += 2 + bytes[at + 2]! * 256 + bytes[at + 3]!
  ) {
    if (bytes[at + 1] === ADOBE_SEGMENT && String.fromCharCode(...bytes.subarray(at + 4, at + 9)) === "Adobe")
      return true;
  }
  return false;
}

export async function readJpeg(bytes: Uint8Array): Promise<Picture> {
  const [jpeg, orientation] = await Promise.all([loadJpeg(), orientationOfJpeg(bytes)]);
  try {
    const { width, height, data } = jpeg.decode(bytes, {
      ...OPTIONS,
      ...(hasAdobeSegment(bytes) && { colorTransform: false }),
    });
    if (width * height === 0) throw new Error("it has no pixels");
    const readRow = (row: number, pixels: Float32Array): void => {
      for (let at = 0, from = row * width * PIXEL; at < pixels.length; at++) pixels[at] = data[from++]! / 255;
    };
    return { width, height, orientation, readRow };
  } catch (error) {
    if (messageOf(error).startsWith("maxResolutionInMP")) throw tooManyPixels();
    throw damaged("JPEG", error);
  }
}
