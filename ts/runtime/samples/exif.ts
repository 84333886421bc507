import { loadExif } from "./decoders.js";

/** Viewers show a picture whose EXIF data is damaged as it is stored, and so do we. */
export async function orientationOfJpeg(bytes: Uint8Array): Promise<number> {
  const { orientation } = await loadExif();
  const number = (await orientation(bytes).catch(() => undefined)) ?? 1;
  return number >= 1 && number <= 8 ? number : 1;
}

/** `exif` is put in the segment that a JPEG file has for it. The orientation comes early, so a long one may be cut. */
export function orientationOfExif(exif: Uint8Array): Promise<number> {
  const content = [...new TextEncoder().encode("Exif\0\0"), ...exif.subarray(0, 60000)];
  const length = content.length + 2;
  return orientationOfJpeg(
    Uint8Array.from([0xff, 0xd8, 0xff, 0xe1, length >> 8, length & 255, ...content, 0xff, 0xd9]),
  );
}
