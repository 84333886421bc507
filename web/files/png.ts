/** Within every browser's limits for a canvas. */
const LONGEST_SIDE = 16_384;
const MOST_PIXELS = 2 ** 26;
const SHARP_SCALE = 2;
const SMALLEST_LEGIBLE_SCALE = 0.25;

export async function svgToPng(svg: Blob): Promise<Blob> {
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const { naturalWidth: width, naturalHeight: height } = image;
  const scale = Math.min(SHARP_SCALE, LONGEST_SIDE / Math.max(width, height), Math.sqrt(MOST_PIXELS / width / height));
  if (scale < SMALLEST_LEGIBLE_SCALE) {
    throw new Error("This graph is too large for a legible PNG. Download the SVG, or extract a region first.");
  }
  const canvas = new OffscreenCanvas(Math.floor(width * scale), Math.floor(height * scale));
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
