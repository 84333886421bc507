// Which WebAssembly module each folder of src/ belongs to. A folder names it in a file called MODULE, or takes its
// parent's. All modules but the core are loaded when one of their functions is first called.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "./shell.mjs";

export const coreModule = "core";
/** Holds what the core does not use and several other modules do. No folder names it. */
export const sharedModule = "shared";

/**
 * @param {string} file A path under `sources`.
 * @param {string} [sources]
 * @returns {string}
 */
export function moduleOf(file, sources = join(root, "src")) {
  for (let folder = dirname(file); folder !== "."; folder = dirname(folder)) {
    const declaration = join(sources, folder, "MODULE");
    if (!existsSync(declaration)) continue;
    const name = readFileSync(declaration, "utf8").trim();
    // The name becomes a file's, and those of ONNX Runtime start with "ort".
    if (/^(?!ort)[a-z]+$/.test(name) && name !== sharedModule) return name;
    throw new Error(`src/${folder}/MODULE must hold one word in small letters, other than "shared" and "ort...".`);
  }
  throw new Error(`src/${file} belongs to no module: name one, such as "extras", in src/${dirname(file)}/MODULE.`);
}

/** @returns {string[]} every C++ file and header, as a path under src/ */
export function sourceFiles() {
  return readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })
    .filter((file) => /\.(h|cpp)$/.test(file))
    .sort();
}

/** @returns {string[]} the names of the modules that load on demand */
export function modulesOnDemand() {
  const declared = new Set(sourceFiles().map((file) => moduleOf(file)));
  return [...declared, sharedModule].filter((name) => name !== coreModule).sort();
}
