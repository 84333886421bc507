// Makes the docs' tables of figures. docs/building.md describes the sections and flags.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { root, run, step, stop } from "../scripts/lib/shell.mjs";
import { packages } from "./peers.mjs";
import * as quality from "./quality.mjs";
import { scaling } from "./scaling.mjs";
import { chosenSections, settings } from "./settings.mjs";
import * as speed from "./speed.mjs";

function machine() {
  const peers = packages.peers.map((requirement) => requirement.replace("==", " ")).join(", ");
  const memory = Math.round(totalmem() / 2 ** 30);
  return `Measured on ${availableParallelism()} cores (${cpus()[0]?.model.trim()}) with ${memory} GiB, under ${type()} and Node ${process.versions.node}.
The peers, from PyPI: ${peers}.`;
}

/** @type {Record<string, () => Promise<string> | string>} */
const sections = {
  machine,
  weights: speed.weights,
  simplify: speed.simplify,
  quantize: speed.quantize,
  quantizers: quality.quantizers,
  fusing: quality.fusing,
  huge: speed.huge,
  scaling,
  edit: speed.edit,
  startup: speed.startup,
  download: speed.download,
  // Imported late, since that starts a browser.
  web: async () => (await import("./web.mjs")).web(),
  operators: quality.operators,
  "backend-simplify": quality.backendSimplify,
  sizes: quality.sizes,
  "backend-shapes": quality.backendShapes,
  tensorflow: quality.tensorflow,
};

/** Puts a section between its marks in the docs, or at the end of performance.md. @param {string} name @param {string} text */
function writeIntoDocs(name, text) {
  const [start, end] = [`<!-- bench: ${name} -->`, "<!-- /bench -->"];
  const block = `${start}\n\n${text}\n\n${end}`;
  const pages = readdirSync(join(root, "docs")).map((file) => join(root, "docs", file));
  const marked = pages.find((path) => path.endsWith(".md") && readFileSync(path, "utf8").includes(`\n${start}\n`));
  const path = marked ?? join(root, "docs/performance.md");
  const page = readFileSync(path, "utf8");
  writeFileSync(path, marked ? page.replace(new RegExp(`${start}.*?${end}`, "s"), () => block) : `${page}\n${block}\n`);
  console.error(`Wrote ${path}`);
}

const names = chosenSections.length > 0 ? chosenSections : Object.keys(sections);
if (names.some((name) => !(name in sections))) stop(`The sections are ${Object.keys(sections).join(", ")}.`);
if (settings.write && (settings.small || settings.only || settings.models))
  stop(
    "The docs hold whole tables, of the project's own models: --write goes with neither --small, --only nor --models.",
  );
if (!settings["skip-build"]) run(process.execPath, ["scripts/build.mjs"]);

for (const [name, measureIt] of Object.entries(sections).filter(([name]) => names.includes(name))) {
  step(`Measuring ${name}`);
  const text = await measureIt();
  console.log(`\n${text}`);
  if (settings.write) writeIntoDocs(name, text);
}
