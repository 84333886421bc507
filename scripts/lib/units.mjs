// Most of the time that a C++ file takes goes to headers and templates that its neighbours need too. So the native
// builds and clang-tidy take files many to a unit.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { root, writeIfChanged } from "./shell.mjs";

const mostFilesInUnit = 32;

/**
 * The names that a file defines at namespace scope.
 * @param {string} file
 */
function definedNames(file) {
  const definition =
    /^(?:(?:class|struct|enum class|enum|using) (\w+)|\w[^(={\n]*[ &*](\w+)(?:\[\w*\])?(?:\(| =|\{|;))/gm;
  return [...readFileSync(join(root, file), "utf8").matchAll(definition)].map((match) => match[1] ?? match[2] ?? "");
}

/**
 * Groups files by their first two folders, keeping apart those whose private names would clash.
 * @param {string[]} sources
 */
export function unitsOf(sources) {
  /** @type {{ area: string, files: string[], names: Set<string> }[]} */
  const units = [];
  for (const file of sources) {
    const area = file.split("/", 2).join("/");
    const names = definedNames(file);
    let unit = units.find(
      (other) =>
        other.area === area && other.files.length < mostFilesInUnit && !names.some((name) => other.names.has(name)),
    );
    if (!unit) units.push((unit = { area, files: [], names: new Set() }));
    unit.files.push(file);
    for (const name of names) unit.names.add(name);
  }
  return units.map(({ files }) => files);
}

/**
 * Writes the units of src/ into `folder`, for CMakeLists.txt's ONNXSMITH_UNITS.
 * @param {string} folder
 */
export function writeUnits(folder) {
  const sources = readdirSync(join(root, "src"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".cpp") && !/^tensor\/.*_kernels/.test(file))
    .map((file) => `src/${file}`)
    .sort();
  const names = unitsOf(sources).map((files) => {
    const name = (files[0] ?? "").replaceAll("/", "-");
    writeIfChanged(join(folder, name), files.map((file) => `#include "${file.slice("src/".length)}"\n`).join(""));
    return name;
  });
  for (const name of readdirSync(folder)) if (!names.includes(name)) rmSync(join(folder, name));
}
