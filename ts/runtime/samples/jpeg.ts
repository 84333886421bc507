import { messageOf } from "../../errors.js";
import { loadJpeg } from "./decoders.js";
import { orientationOfJpeg } from "./exif.js";
import { damaged, MOST_PIXELS, PIXEL, tooManyPixels } from "./picture.js";
import type { Picture } from "./picture.js";

const OPTIONS = { useTArray: true, maxResolutionInMP: MOST_PIXELS / 1e6, maxMemoryUsageInMB: 3072 } as const;

export async function readJpeg(bytes: Uint8Array): Promise<Picture> {
  const [jpeg, orientation] = await Promise.all([loadJpeg(), orientationOfJpeg(bytes)]);
  try {
    const { width, height, data } = jpeg.decode(bytes, OPTIONS);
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
