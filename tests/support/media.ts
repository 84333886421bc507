// Writes PNG and WAV files from their specifications, so that the decoders are not judged by their own encoders.
import { deflateSync, gzipSync } from "node:zlib";
import jpeg from "jpeg-js";

function uint32(number: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(number);
  return bytes;
}

function pngChunk(type: string, content: Uint8Array): Buffer {
  const body = Buffer.concat([Buffer.from(type), content]);
  // A gzip stream ends with the same checksum.
  const zipped = gzipSync(body);
  return Buffer.concat([uint32(content.length), body, uint32(zipped.readUInt32LE(zipped.length - 8))]);
}

export const [GREY, RGB, PALETTE, GREY_ALPHA, RGBA] = [0, 2, 3, 4, 6];

export interface PngContent {
  width: number;
  type: number;
  depth?: number;
  /** The bytes of each row. */
  rows: number[][];
  chunks?: Record<string, number[]>;
}

export function png({ width, type, depth = 8, rows, chunks = {} }: PngContent): Buffer {
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    pngChunk("IHDR", Buffer.concat([uint32(width), uint32(rows.length), Buffer.from([depth, type, 0, 0, 0])])),
    ...Object.entries(chunks).map(([name, content]) => pngChunk(name, Buffer.from(content))),
    pngChunk("IDAT", deflateSync(Buffer.from(rows.flatMap((row) => [0, ...row])))),
    pngChunk("IEND", Buffer.alloc(0)),
  ]);
}

export const exifWith = (orientation: number): number[] => [
  ...Buffer.from("4d4d002a000000080001011200030000000100", "hex"),
  orientation,
  0,
  0,
  0,
  0,
  0,
  0,
];

/** Each number is the grey of a block of 8 by 8 pixels, which JPEG keeps almost exactly. */
export function jpegOfBlocks(blocks: number[][], orientation: number): Buffer {
  const [width, height] = [blocks[0]!.length * 8, blocks.length * 8];
  const data = Buffer.alloc(width * height * 4).map(
    (_, at) => blocks[Math.floor(at / 4 / width) >> 3]![((at >> 2) % width) >> 3]!,
  );
  const plain = jpeg.encode({ width, height, data }, 100).data;
  const exif = Buffer.from([...Buffer.from("Exif\0\0"), ...exifWith(orientation)]);
  return Buffer.concat([plain.subarray(0, 2), Buffer.from([0xff, 0xe1, 0, exif.length + 2]), exif, plain.subarray(2)]);
}

export interface WavContent {
  /** 1 for integers, 3 for floats. */
  format: number;
  bits: number;
  data: ArrayBufferView;
  channels?: number;
  rate?: number;
  extensible?: boolean;
}

export function wav({ format, bits, data, channels = 1, rate = 16000, extensible = false }: WavContent): Buffer {
  const chunk = (name: string, content: Buffer) =>
    Buffer.concat([Buffer.from(name), uint32(content.length).reverse(), content, Buffer.alloc(content.length % 2)]);
  const header = Buffer.alloc(extensible ? 40 : 16);
  header.writeUInt16LE(extensible ? 0xfffe : format, 0);
  header.writeUInt16LE(channels, 2);
  header.writeUInt32LE(rate, 4);
  header.writeUInt32LE((rate * channels * bits) / 8, 8);
  header.writeUInt16LE((channels * bits) / 8, 12);
  header.writeUInt16LE(bits, 14);
  if (extensible)
    header.set([22, 0, bits, 0, 0, 0, 0, 0, format, ...Buffer.from("00000000001000800000aa00389b71", "hex")], 16);
  const sound = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  return chunk("RIFF", Buffer.concat([Buffer.from("WAVE"), chunk("fmt ", header), chunk("data", sound)]));
}
