// Splits the linked core in two, so that those who only inspect and edit download less. extras.wasm holds the functions
// that only the folders below use, and is loaded when one of them is first called.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, step } from "./shell.mjs";
import { toolchain } from "./toolchain.mjs";

const extraSources =
  /^\/src\/(tensorflow|compose|edits\/(simplify|model|rewrites)|analysis\/(evaluate|diff|runtime)|io\/text|report\/(dot|outline|write_text))[/.]/;
// ONNX's expansions of operators, with the inliner and printer that they use, by their mangled names.
const extraOnnx = /4onnx(7inliner|12ProtoPrinter|L?\d+Build\w*(Body|Func))/;
const features = [
  "exception-handling",
  "simd",
  "bulk-memory",
  "nontrapping-float-to-int",
  "sign-ext",
  "mutable-globals",
  "multivalue",
  "reference-types",
];

const featureFlags = features.map((feature) => `--enable-${feature}`);
// The optimiser merges equal functions under one name, and tiny ones are often equal to something that everyone calls.
const smallestMovedBytes = 100;

const generator = (/** @type {string} */ name) => join(toolchain.folder, "generators/bin", name);
const outputOf = (/** @type {string} */ program, /** @type {string[]} */ args) =>
  execFileSync(program, args, { encoding: "utf8", maxBuffer: 1 << 29 });

/**
 * @param {string[]} files
 * @param {string[]} [flags]
 * @returns {Map<string, number>} the size of each function
 */
function functionsIn(files, flags = []) {
  const listing = outputOf(toolchain.tool("llvm-nm"), ["--defined-only", "--print-size", ...flags, ...files]);
  return new Map(
    [...listing.matchAll(/^\w+ (\w+) \w (\S+)$/gm)].map(([, size = "", name = ""]) => [name, parseInt(size, 16)]),
  );
}

/**
 * Direct calls, and the functions that are exported or called through the table.
 * @param {string} linked
 */
function callGraphOf(linked) {
  const dot = outputOf(generator("wasm-opt"), [linked, ...featureFlags, "--print-call-graph", "--quiet"]);
  /** @type {Map<string, string[]>} */
  const callees = new Map();
  for (const [, caller = "", callee = ""] of dot.matchAll(/"(.+)" -> "(.+)"; \/\/ call/g)) {
    callees
      .set(caller, callees.get(caller) ?? [])
      .get(caller)
      ?.push(callee);
  }
  const named = (/** @type {RegExp} */ pattern) => [...dot.matchAll(pattern)].map(([, name = ""]) => name);
  return {
    callees,
    exported: named(/"([^"]+)" \[.*fillcolor="gray"/g),
    indirect: named(/"([^"]+)" \[style="filled, rounded"/g),
  };
}

/**
 * @param {string} folder
 * @param {string} linked
 */
function functionsToMove(folder, linked) {
  const objectFolder = join(folder, "CMakeFiles/onnxsmith_core.dir");
  const objects = readdirSync(objectFolder, { recursive: true, encoding: "utf8" }).filter((file) =>
    file.endsWith(".o"),
  );
  const definedIn = (/** @type {boolean} */ inExtras, /** @type {string[]} */ ...flags) =>
    functionsIn(
      objects.filter((file) => extraSources.test(`/${file}`) === inExtras).map((file) => join(objectFolder, file)),
      flags,
    );
  const [extra, common, sizes] = [definedIn(true), definedIn(false), functionsIn([linked])];
  const isExtra = (/** @type {string} */ name) =>
    (sizes.get(name) ?? 0) >= smallestMovedBytes && !common.has(name) && (extra.has(name) || extraOnnx.test(name));

  const { callees, exported, indirect } = callGraphOf(linked);
  const kept = new Set(exported);
  /** @param {(name: string) => boolean} isBorder */
  const keepCallees = (isBorder) => {
    for (const name of kept) for (const callee of callees.get(name) ?? []) if (!isBorder(callee)) kept.add(callee);
  };
  // Start-up runs the registrations of every file, so all that it calls stays.
  keepCallees(() => false);
  for (const name of indirect) if (!isExtra(name)) kept.add(name);
  // An instance of a template may have been merged with an equal one that everyone calls.
  const ordinary = definedIn(true, "--no-weak");
  keepCallees(
    (name) => isExtra(name) && (ordinary.has(name) || extraOnnx.test(name)) && /^_ZN(9onnxsmith|4onnx)/.test(name),
  );
  return [...sizes.keys()].filter((name) => !kept.has(name) && (callees.has(name) || isExtra(name)));
}

/**
 * @param {string} folder The wasm build's folder. Its core.wasm has the functions' mangled names.
 * @returns {Record<string, string>} the paths of the two parts, by their names in the package
 */
export function splitCore(folder) {
  const linked = join(folder, "core.wasm");
  const parts = { "core.wasm": join(folder, "first.wasm"), "extras.wasm": join(folder, "extras.wasm") };
  if ((statSync(parts["extras.wasm"], { throwIfNoEntry: false })?.mtimeMs ?? 0) > statSync(linked).mtimeMs)
    return parts;
  step("Splitting the core");
  const list = join(folder, "moved.txt");
  writeFileSync(list, functionsToMove(folder, linked).join("\n"));
  const outputs = ["-o1", parts["core.wasm"], "-o2", parts["extras.wasm"]];
  run(generator("wasm-split"), [linked, ...featureFlags, `--split-funcs=@${list}`, "--export-prefix=%", ...outputs]);
  return parts;
}
