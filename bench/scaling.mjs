// How time and memory grow with ten times the nodes or the weights.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { applying, measure, model, ours, out, output, work } from "./measure.mjs";
import { isChosen, sized } from "./settings.mjs";
import { figure, Table } from "./table.mjs";

/** @typedef {Record<string, (input: string) => string[]>} Commands The arguments for an input, by a row's name. */

const prepared = join(work, "prepared");

/** Runs our command outside the measurement. @param {string[]} args */
const prepare = (...args) => execFileSync(process.execPath, [...ours.slice(1), ...args], { stdio: "pipe" });

/** @param {string} input @param {string} extension */
function converted(input, extension) {
  prepare("convert", input, join(prepared, `model${extension}`));
  return join(prepared, `model${extension}`);
}

/** With a batch of 1 baked into every Reshape. @param {string} input */
function baked(input) {
  const path = join(prepared, "baked.onnx");
  prepare(...applying(input, { op: "setSymbols", values: { batch: 1, length: 5 } }).with(2, path));
  prepare("simplify", path, path);
  return path;
}

/** @param {({ op: string } & Record<string, unknown>)[]} edits @returns {Commands} */
const editing = (...edits) => Object.fromEntries(edits.map((edit) => [edit.op, (input) => applying(input, edit)]));

/** @type {Commands} */
const forBoth = {
  info: (input) => ["info", input],
  check: (input) => ["check", input],
  diff: (input) => ["diff", input, input],
  split: (input) => ["split", input, out, "--parts", "3"],
  merge(input) {
    prepare("split", input, prepared, "--parts", "3");
    return ["merge", join(prepared, "split.json"), "-o", output];
  },
  "write JSON": (input) => ["convert", input, join(out, "out.json")],
  "read JSON": (input) => ["convert", converted(input, ".json"), output],
  ...editing(
    { op: "renameValue", from: "t0", to: "image" },
    { op: "simplify" },
    { op: "setDim", dim: 4 },
    { op: "convertToFloat16" },
    { op: "dedupeInitializers" },
    { op: "stripWeights" },
    { op: "matmulToConv" },
  ),
};

/** @type {Commands} */
const forNodes = {
  ...forBoth,
  "check --target": (input) => ["check", input, "--target", "webgpu"],
  outline: (input) => ["outline", input],
  "draw SVG": (input) => ["draw", input, join(out, "out.svg")],
  "draw DOT": (input) => ["draw", input, join(out, "out.dot")],
  "write text": (input) => ["convert", input, join(out, "out.onnxtxt")],
  "read text": (input) => ["convert", converted(input, ".onnxtxt"), output],
  "setDim, traced": (input) => applying(baked(input), { op: "setDim", dim: "N" }),
  ...editing(
    { op: "inferShapes" },
    { op: "clean" },
    { op: "removeUnused" },
    { op: "sortNodes" },
    { op: "nameNodes", all: true },
    { op: "prefixNames", prefix: "p/" },
    { op: "exposeValues", nodes: [{ opType: "Add" }] },
    { op: "extract", outputs: ["/encoder/layer.0/Add_1_output_0"] },
    { op: "removeNodes", nodes: [{ opType: "Softmax" }] },
    { op: "matmulToEinsum" },
    { op: "lower", target: "webgpu" },
    { op: "convertOpset", version: 21 },
  ),
};

/** @param {string} title @param {string} small @param {string} large @param {Commands} commands */
function compareSizes(title, small, large, commands) {
  const table = new Table(title, "Seconds", "Ten times as large", "Time ratio", "Memory ratio");
  for (const [name, command] of Object.entries(commands).filter(([name]) => isChosen(name))) {
    const measureOn = (/** @type {string} */ input) => {
      rmSync(prepared, { recursive: true, force: true });
      mkdirSync(prepared);
      return measure([...ours, ...command(input)], 1);
    };
    const [before, after] = [measureOn(small), measureOn(large)];
    const ratios = [after.seconds / before.seconds, after.megabytes / before.megabytes];
    table.add(name, before.seconds, after.seconds, ...ratios.map((ratio) => ratio.toFixed(1)));
  }
  rmSync(prepared, { recursive: true, force: true });
  return table;
}

export function scaling() {
  const [nodes, tensors] = [sized(16000, 100), sized(6, 3)];
  return [
    compareSizes(`From ${figure(nodes)} nodes`, model("encoder", nodes), model("encoder", 10 * nodes), forNodes),
    compareSizes(
      `From ${16 * tensors} MiB of weights`,
      model("embedded", tensors),
      model("embedded", 10 * tensors),
      forBoth,
    ),
  ].join("\n\n");
}
