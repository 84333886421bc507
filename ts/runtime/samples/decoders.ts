// The build gives each of these libraries a file of its own.
import { messageOf, OnnxsmithError } from "../../errors.js";

async function load<Library>(module: string, loading: Promise<Library>): Promise<Library> {
  try {
    return await loading;
  } catch (error) {
    const message = `The decoder ${module} could not be loaded: ${messageOf(error)}.`;
    throw new OnnxsmithError("MODULE_UNAVAILABLE", message, { cause: error, details: { module } });
  }
}

export const loadPng = () => load("fast-png", import("fast-png"));
export const loadJpeg = async () => (await load("jpeg-js", import("jpeg-js"))).default;
export const loadWav = () => load("wavefile", import("wavefile"));
/** Its full build reads PNG files too, but loads Node's modules in a way that bundlers cannot follow. */
export const loadExif = () => load("exifr", import("exifr/dist/mini.esm.mjs"));
