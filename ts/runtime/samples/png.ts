import type { DecodedPng } from "fast-png";
import { OnnxsmithError } from "../../errors.js";
import { loadPng } from "./decoders.js";
import { orientationOfExif } from "./exif.js";
import { damaged, PIXEL, requireFewPixels } from "./picture.js";
import type { Picture } from "./picture.js";

const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

function findChunk(bytes: Uint8Array, type: string): Uint8Array | undefined {
  const view = viewOf(bytes);
  // After the signature, each has its length, its type, its content and a checksum.
  for (let at = 8; at + 12 <= bytes.length; at += 12 + view.getUint32(at)) {
    if (String.fromCharCode(...bytes.subarray(at + 4, at + 8)) === type)
      return bytes.subarray(at + 8, at + 8 + view.getUint32(at));
  }
  return undefined;
}

function checkHeader(header: Uint8Array | undefined): void {
  if (header?.length !== 13) throw damaged("PNG", "its header is incomplete");
  const size = { width: viewOf(header).getUint32(0), height: viewOf(header).getUint32(4) };
  if (size.width * size.height === 0) throw damaged("PNG", "it has no pixels");
  requireFewPixels(size);
  // The decoder gives wrong pixels for these.
  if (header[8]! < 8 && header[12] !== 0) {
    const message = "An interlaced PNG file with under 8 bits a pixel cannot be read. Save it without interlacing.";
    throw new OnnxsmithError("UNSUPPORTED", message);
  }
}

function rowReader({ width, depth, channels, data, palette, transparency }: DecodedPng): Picture["readRow"] {
  const white = 2 ** depth - 1;
  const rowLength = depth < 8 ? Math.ceil((width * depth) / 8) : width * channels;
  const storedAt = (row: number, index: number): number => {
    if (depth >= 8) return data[row * rowLength + index]!;
    return (data[row * rowLength + ((index * depth) >> 3)]! >> (8 - depth - ((index * depth) & 7))) & white;
  };
  // A picture in full colour may suggest a palette too.
  const colours = channels === 1 ? palette : undefined;
  return (row, pixels) => {
    for (let column = 0; column < width; column++) {
      const [from, to] = [column * channels, column * PIXEL];
      const colour = colours && (colours[storedAt(row, column)] ?? [0, 0, 0]);
      for (let channel = 0; channel < 3; channel++)
        pixels[to + channel] = colour
          ? colour[channel]! / 255
          : storedAt(row, from + (channels > 2 ? channel : 0)) / white;
      if (colour) pixels[to + 3] = (colour[3] ?? 255) / 255;
      else if (channels % 2 === 0) pixels[to + 3] = storedAt(row, from + channels - 1) / white;
      else pixels[to + 3] = transparency?.every((key, channel) => key === storedAt(row, from + channel)) ? 0 : 1;
    }
  };
}

export async function readPng(bytes: Uint8Array): Promise<Picture> {
  checkHeader(findChunk(bytes, "IHDR"));
  const exif = findChunk(bytes, "eXIf");
  const orientation = exif ? await orientationOfExif(exif) : 1;
  const { decode } = await loadPng();
  try {
    const png = decode(bytes, { checkCrc: true });
    return { width: png.width, height: png.height, orientation, readRow: rowReader(png) };
  } catch (error) {
    throw damaged("PNG", error);
  }
}
