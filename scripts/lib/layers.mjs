// The layering of src/. A folder includes only its own headers and those of lower layers, so folders on one layer do
// not include each other.

/** From the bottom up. "edits/*" stands for each other folder of edits/. */
const layers = [
  ["support"],
  ["tensor"],
  ["graph"],
  ["io", "operators", "operation"],
  ["analysis"],
  ["edits/common"],
  ["rules"],
  ["edits/model"],
  ["edits/simplify"],
  ["edits/*"],
  ["edits/fuse", "edits/lower"],
  ["compose", "report", "tensorflow"],
  ["editor"],
];

/** @param {string} path A path under src/. */
function folderOf(path) {
  return path.split("/", path.startsWith("edits/") ? 2 : 1).join("/");
}

/** @param {string} folder @returns {number} -1 if it has none */
function layerOf(folder) {
  const listed = layers.findIndex((layer) => layer.includes(folder));
  return listed < 0 && folder.startsWith("edits/") && folder !== "edits/*" ? layerOf("edits/*") : listed;
}

/**
 * @param {string} file A path under src/.
 * @param {string} text
 * @returns {string[]} a message for each include that breaks the layering
 */
export function layeringFaults(file, text) {
  const folder = folderOf(file);
  if (layerOf(folder) < 0) return [`src/${file}: give ${folder}/ a layer in scripts/lib/layers.mjs.`];
  return text.split("\n").flatMap((line, index) => {
    const [, bracket, header = ""] = /^\s*#\s*include\s*(["<])(.+?)[">]/.exec(line) ?? [];
    const other = folderOf(header);
    const place = `src/${file}:${index + 1}`;
    if (header.split("/").includes("..")) return [`${place}: name ${header} by its path under src/.`];
    // What has no layer is a library's header or a generated one, unless it is quoted with a folder.
    const isOurs = layerOf(other) >= 0 || (bracket === '"' && header.includes("/"));
    if (!isOurs || other === folder || (layerOf(other) >= 0 && layerOf(other) < layerOf(folder))) return [];
    return [`${place}: ${folder}/ may not include ${header}, which is not on a lower layer (scripts/lib/layers.mjs).`];
  });
}
