// Decides which module each function of the linked core goes to. Any choice gives a program that works: a poor one
// only makes an operation load more than it uses.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { coreModule, moduleOf, sharedModule, sourceFiles } from "./modules.mjs";
import { toolchain } from "./toolchain.mjs";

/** Parts of ONNX that the core can reach but seldom uses, by their mangled names. */
const onnxParts = [
  // The expansions of operators, with the inliner and printer that they use.
  {
    module: "extras",
    names:
      /4onnx(7inliner|12ProtoPrinter|L?\d+Build\w*(Body|Func))|allocatorI\w+EEFbRK\w+FunctionBodyBuildContext\w+clE/,
  },
];

// The optimiser merges equal functions under one name, and tiny ones are often equal to something that everyone calls.
const smallestMovedBytes = 100;

export const featureFlags = [
  "exception-handling",
  "simd",
  "bulk-memory",
  "nontrapping-float-to-int",
  "sign-ext",
  "mutable-globals",
  "multivalue",
  "reference-types",
].map((feature) => `--enable-${feature}`);

const outputOf = (/** @type {string} */ program, /** @type {string[]} */ args) =>
  execFileSync(program, args, { encoding: "utf8", maxBuffer: 1 << 29 });

/** @param {string[]} files */
function functionsIn(files) {
  const listing = outputOf(toolchain.tool("llvm-nm"), ["--defined-only", "--print-size", ...files]);
  return [...listing.matchAll(/^\w+ (\w+) ([tTW]) (\S+)$/gm)].map(([, size = "", kind, name = ""]) => ({
    name,
    size: parseInt(size, 16),
    isWeak: kind === "W",
  }));
}

/**
 * Direct calls, and the functions that are exported or called through the table.
 * @param {string} linked
 */
function callGraphOf(linked) {
  const printed = ["--print-function-map", "--print-call-graph", "--quiet"];
  const dot = outputOf(toolchain.generator("wasm-opt"), [linked, ...featureFlags, ...printed]);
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
    names: named(/^\d+:(.+)$/gm),
    callees,
    exported: named(/"([^"]+)" \[.*fillcolor="gray"/g),
    indirect: named(/"([^"]+)" \[style="filled, rounded"/g),
  };
}

/**
 * The functions that fill several slots of the table: each stands for equal ones, which may be any module's.
 * @param {string} linked
 * @param {string[]} names Of its functions, by their indices.
 */
function mergedFunctions(linked, names) {
  const module = new WebAssembly.Module(readFileSync(linked));
  const anything = new Proxy({}, { get: () => new Proxy({}, { get: () => () => 0 }) });
  const table = Object.values(new WebAssembly.Instance(module, anything).exports).find(
    (item) => item instanceof WebAssembly.Table,
  );
  // JavaScript names a wasm function by its index.
  const slots = Array.from({ length: table?.length ?? 0 }, (_, slot) => names[table?.get(slot)?.name]);
  const lastSlots = new Map(slots.map((name, slot) => [name, slot]));
  return slots.filter((name, slot) => lastSlots.get(name) !== slot).map(String);
}

/**
 * The module whose sources define each function. An `isEntry` one stays there whoever calls it. An instance of a
 * template or a method of a protobuf message is none, since it may have been merged with one that everyone calls.
 * @param {string} folder The wasm build's.
 * @param {Map<string, number>} sizes
 */
function homesOf(folder, sizes) {
  const objectFolder = join(folder, "CMakeFiles/onnxsmith_core.dir");
  const sources = sourceFiles().filter((file) => file.endsWith(".cpp"));
  /** @type {[module: string, object: string][]} */
  const objects = sources.map((file) => [moduleOf(file), `src/${file}.o`]);
  const written = new Set(functionsIn(objects.map(([, file]) => join(objectFolder, file))).map(({ name }) => name));
  for (const file of readdirSync(objectFolder, { recursive: true, encoding: "utf8" })) {
    if (file.endsWith(".pb.cc.o")) objects.push([moduleOf(file.replace(/^messages\//, "")), file]);
  }
  /** @type {Map<string, { module: string, isEntry: boolean }>} */
  const homes = new Map();
  for (const module of new Set(objects.map(([module]) => module))) {
    const files = objects.filter(([owner]) => owner === module).map(([, file]) => join(objectFolder, file));
    for (const { name, isWeak } of functionsIn(files)) {
      const other = homes.get(name)?.module ?? module;
      const home = other === module ? module : [other, module].includes(coreModule) ? coreModule : sharedModule;
      homes.set(name, { module: home, isEntry: !isWeak && written.has(name) && name.startsWith("_ZN9onnxsmith") });
    }
  }
  for (const [name, size] of sizes) {
    const part = onnxParts.find(({ names }) => names.test(name));
    if (part && !homes.has(name)) homes.set(name, { module: part.module, isEntry: name.startsWith("_ZN4onnx") });
    if (size < smallestMovedBytes || homes.get(name)?.module === coreModule) homes.delete(name);
  }
  return homes;
}

/**
 * @param {string} folder The wasm build's.
 * @param {string} linked It has the functions' mangled names.
 * @returns {Map<string, string>} the module of each function that leaves the core
 */
export function placeFunctions(folder, linked) {
  const sizes = new Map(functionsIn([linked]).map(({ name, size }) => [name, size]));
  const homes = homesOf(folder, sizes);
  const { names, callees, exported, indirect } = callGraphOf(linked);
  for (const name of mergedFunctions(linked, names)) homes.delete(name);
  /** @param {Iterable<string>} roots @param {(name: string) => boolean} stopsAt */
  const reachedFrom = (roots, stopsAt) => {
    const reached = new Set(roots);
    for (const name of reached) for (const callee of callees.get(name) ?? []) if (!stopsAt(callee)) reached.add(callee);
    return reached;
  };
  const isEntry = (/** @type {string} */ name) => homes.get(name)?.isEntry ?? false;

  // Start-up runs the registrations of every file, so all that it calls stays.
  const startUp = reachedFrom(exported, () => false);
  const kept = reachedFrom([...startUp, ...indirect.filter((name) => !homes.has(name))], isEntry);
  const roots = [...indirect, ...[...sizes.keys()].filter(isEntry)].filter((name) => !kept.has(name));

  /** @type {Map<string, string>} */
  const placed = new Map();
  for (const module of new Set(roots.map((name) => homes.get(name)?.module ?? sharedModule))) {
    const own = roots.filter((name) => homes.get(name)?.module === module);
    for (const name of reachedFrom(own, (callee) => kept.has(callee) || isEntry(callee))) {
      if (sizes.has(name)) placed.set(name, placed.has(name) ? sharedModule : module);
    }
  }
  return placed;
}
