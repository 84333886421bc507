// The libraries that decode samples are files of their own, so that the command and the page, which are each one script,
// load them only when they are needed.

/** By the name that the source imports. */
export const decoders = {
  "fast-png": "./decoder-png.js",
  "jpeg-js": "./decoder-jpeg.js",
  "exifr/dist/mini.esm.mjs": "./decoder-exif.js",
  wavefile: "./decoder-wav.js",
};
