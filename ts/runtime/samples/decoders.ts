// The build gives each of these libraries a file of its own.
import { loadScript } from "../../core/modules.js";

export const loadPng = () => loadScript("fast-png", import("fast-png"));
export const loadJpeg = async () => (await loadScript("jpeg-js", import("jpeg-js"))).default;
export const loadWav = () => loadScript("wavefile", import("wavefile"));
/** Its full build reads PNG files too, but loads Node's modules in a way that bundlers cannot follow. */
export const loadExif = () => loadScript("exifr", import("exifr/dist/mini.esm.mjs"));
