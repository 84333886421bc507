// Most of the time that a C++ file takes goes to headers and templates that its neighbours need too. So the native
// builds and clang-tidy take files many to a unit.
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { root, writeIfChanged } from "./shell.mjs";

const mostFilesInUnit = 32;

/** @type {Map<string, { headers: string[], names: string[] }>} */
const scanned = new Map();

/**
 * The headers of ours that a file includes, and the names that it declares at namespace scope.
 * @param {string} file
 */
function scan(file) {
  const known = scanned.get(file);
  if (known) return known;
  const text = readFileSync(join(root, file), "utf8");
  const headers = [...text.matchAll(/^\s*#\s*include\s*["<](.+)[">]/gm)].flatMap(
    ([, name = ""]) =>
      [dirname(file), "src", ".", "tests/core"]
        // A .proto file stands for the header that is made from it.
        .map((place) => join(place, name.replace(/pb\.h$/, "proto")))
        .find((path) => statSync(join(root, path), { throwIfNoEntry: false })?.isFile()) ?? [],
  );
  const declaration =
    /^(?:(?:class|struct|enum class|enum|using) (\w+)|[\w[][^(={\n]*[ &*](\w+)(?:\[\w*\])?(?:\(| =|\{|;))/gm;
  const found = { headers, names: [...text.matchAll(declaration)].map((match) => match[1] ?? match[2] ?? "") };
  scanned.set(file, found);
  return found;
}

/**
 * The files and every header of ours that they include, directly or not.
 * @param {string[]} files
 */
export function withHeaders(files) {
  const found = new Set(files);
  for (const file of found) for (const header of scan(file).headers) found.add(header);
  return [...found];
}

/**
 * Groups files by their first two folders. A name that is private to one must not be known to another of its unit.
 * @param {string[]} sources
 */
export function unitsOf(sources) {
  /** @type {{ area: string, files: string[], known: Set<string>, own: Set<string> }[]} */
  const units = [];
  for (const file of sources) {
    const area = dirname(file).split("/", 2).join("/");
    const headers = withHeaders([file]).slice(1);
    const included = new Set(headers.flatMap((header) => scan(header).names));
    const own = scan(file).names.filter((name) => !included.has(name));
    const known = [...included, ...own];
    let unit = units.find(
      (other) =>
        other.area === area &&
        other.files.length < mostFilesInUnit &&
        !own.some((name) => other.known.has(name)) &&
        !known.some((name) => other.own.has(name)) &&
        !other.files.some((neighbour) => scan(neighbour).names.some((name) => scan(file).names.includes(name))),
    );
    if (!unit) units.push((unit = { area, files: [], known: new Set(), own: new Set() }));
    unit.files.push(file);
    for (const name of known) unit.known.add(name);
    for (const name of own) unit.own.add(name);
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
