// Splits the linked core in two, so that those who only inspect and edit download less. extras.wasm holds the functions
// that only the folders below use, and is loaded when one of them is first called.
import { execFileSync } from "node:child_process";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, step } from "./shell.mjs";
import { toolchain } from "./toolchain.mjs";

const extraSources =
  /\/(tensorflow|compose|edits\/(simplify|model|rewrites)|analysis\/(evaluate|diff|runtime)|io\/text)\//;
// ONNX's converter, inliner and printer, by their mangled namespaces.
const extraOnnx = /4onnx(18version_conversion|7inliner|12ProtoPrinter)/;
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
 * @returns {Map<string, number>} the size of each function
 */
function functionsIn(files) {
  const listing = outputOf(toolchain.tool("llvm-nm"), ["--defined-only", "--print-size", ...files]);
  return new Map(
    [...listing.matchAll(/^\w+ (\w+) \w (\S+)$/gm)].map(([, size = "", name = ""]) => [name, parseInt(size, 16)]),
  );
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
  const extra = functionsIn(
    objects.filter((file) => extraSources.test(`/${file}`)).map((file) => join(objectFolder, file)),
  );
  const all = functionsIn([linked]);
  const mangled = (/** @type {string} */ name) => name.slice(Math.max(name.indexOf("_Z"), 0)).replace(/_\d+$/, "");
  const isExtra = (/** @type {string} */ name) =>
    name.includes("_Z") && (extra.has(name) || extra.has(mangled(name)) || extraOnnx.test(name));
  const common = functionsIn(
    objects.filter((file) => !extraSources.test(`/${file}`)).map((file) => join(objectFolder, file)),
  );
  const moved = new Set([...all.keys()].filter((name) => isExtra(name) && !common.has(mangled(name))));

  // What the first part calls directly stays in it. Operations are called through the registry, so they can go.
  const graph = outputOf(generator("wasm-opt"), [linked, ...featureFlags, "--print-call-graph", "--quiet"]);
  /** @type {Map<string, string[]>} */
  const callees = new Map();
  for (const [, caller = "", callee = ""] of graph.matchAll(/"(.+)" -> "(.+)"; \/\/ call/g)) {
    callees
      .set(caller, callees.get(caller) ?? [])
      .get(caller)
      ?.push(callee);
  }
  const kept = [...all.keys()].filter((name) => !moved.has(name));
  for (const name of kept) {
    for (const callee of callees.get(name) ?? []) if (moved.delete(callee)) kept.push(callee);
  }
  return [...moved].filter((name) => (all.get(name) ?? 0) >= smallestMovedBytes);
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
