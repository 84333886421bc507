// Splits the linked core into its modules. The core keeps all data, and a table for each module, whose slots hold
// placeholders until that module is loaded: see ts/core/modules.ts.
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { coreModule, moduleOf, modulesOnDemand, sharedModule, sourceFiles } from "./modules.mjs";
import { featureFlags, placeFunctions } from "./placement.mjs";
import { root, run, step } from "./shell.mjs";
import { toolchain } from "./toolchain.mjs";

/**
 * Moves functions from `core` into a new file, which imports what it needs of the core as "core".
 * @param {string} core
 * @param {string} module
 * @param {string} file
 * @param {string[]} functions
 * @returns {string[]} the names that the functions left in the core had, in their new order
 */
function splitOff(core, module, file, functions) {
  const list = `${file}.functions`;
  writeFileSync(list, functions.join("\n"));
  const names = ["--export-prefix=%", "--import-namespace=core", `--placeholder-namespace=%${module}`];
  const outputs = ["-o1", core, "-o2", file, "--symbolmap"];
  run(toolchain.generator("wasm-split"), [core, ...featureFlags, `--split-funcs=@${list}`, ...names, ...outputs]);
  const imported = WebAssembly.Module.imports(new WebAssembly.Module(readFileSync(core)));
  const symbols = readFileSync(`${core}.symbols`, "utf8").trim().split("\n");
  return symbols
    .slice(imported.filter(({ kind }) => kind === "function").length)
    .map((line) => line.replace(/^\d+:/, ""));
}

/** All that the split depends on. @param {string} linked */
function keyOf(linked) {
  const scripts = ["split", "placement"].map((name) => readFileSync(join(root, `scripts/lib/${name}.mjs`), "utf8"));
  const inputs = [statSync(linked).mtimeMs, scripts, sourceFiles().map((file) => moduleOf(file))];
  return createHash("sha256").update(JSON.stringify(inputs)).digest("hex");
}

/**
 * @param {string} folder The wasm build's folder. Its core.wasm has the functions' mangled names.
 * @returns {string} the folder of the modules' files
 */
export function splitCore(folder) {
  const linked = join(folder, "core.wasm");
  const parts = join(folder, "modules");
  const finished = join(parts, keyOf(linked));
  if (existsSync(finished)) return parts;
  step("Splitting the core");
  rmSync(parts, { recursive: true, force: true });
  mkdirSync(parts);
  const core = join(parts, `${coreModule}.wasm`);
  copyFileSync(linked, core);

  // By the names that the splitter sees. It writes none, so after its first run a function's name is its position.
  let placed = placeFunctions(folder, linked);
  // A call into a module that left earlier goes through its table; a call into a later one costs the core an export.
  for (const module of new Set([sharedModule, ...modulesOnDemand()])) {
    const functions = [...placed].filter(([, owner]) => owner === module).map(([name]) => name);
    const left = splitOff(core, module, join(parts, `${module}.wasm`), functions);
    placed = new Map(left.map((name, position) => [String(position), placed.get(name) ?? coreModule]));
  }
  writeFileSync(finished, "");
  return parts;
}
