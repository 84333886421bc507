// Time and memory, beside the peers. Each function gives a section's Markdown.
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { coreModule, modulesOnDemand } from "../scripts/lib/modules.mjs";
import { root } from "../scripts/lib/shell.mjs";
import { applying, measure, model, native, ours, out, output, work } from "./measure.mjs";
import { pythonWith } from "./peers.mjs";
import { isChosen, sized } from "./settings.mjs";
import { figure, median, Table } from "./table.mjs";

const rename = { op: "renameValue", from: "t0", to: "image" };
const tensorMebibytes = 16;
const weightsOf = (/** @type {number} */ tensors) =>
  tensors % 64 === 0 ? `${tensors / 64} GiB` : `${tensors * tensorMebibytes} MiB`;

/** In `code`, `a` is the input's path and `b` the output's. @param {string} code @param {string} input */
const inPython = (code, input) => [pythonWith("peers"), "-c", `import sys; _, a, b = sys.argv\n${code}`, input, output];

/** @param {string[]} command @param {number} [runs] */
function costOf(command, runs) {
  const { seconds, megabytes } = measure(command, runs);
  return `${figure(seconds)} (${figure(megabytes)})`;
}

/** A peer's failure is a result, where one of ours is not. @param {() => string | Promise<string>} measureIt */
async function orFailure(measureIt) {
  try {
    return await measureIt();
  } catch (error) {
    return /** @type {Error} */ (error).message.replaceAll("|", "\\|");
  }
}

/** @param {string} path */
async function nodesIn(path) {
  const { openModel } = await import("onnxsmith");
  const opened = await openModel(path);
  const { nodeCount } = await opened.info();
  opened.close();
  return figure(nodeCount);
}

export async function weights() {
  const tensors = sized(64, 2);
  const table = new Table("Work", "onnxsmith", "Native program", "Python onnx", "onnx-ir", "Plain copy or read");
  /** @param {string} title @param {string[]} args @param {string[]} peers Their code. @param {string} copy */
  const compare = async (title, args, peers, copy) => {
    const input = args[1] ?? "";
    const cells = [costOf([...ours, ...args]), costOf([native(), ...args])];
    for (const code of peers) cells.push(await orFailure(() => costOf(inPython(code, input))));
    table.add(title, ...cells, measure(["dd", `if=${input}`, `of=${copy}`, "bs=1048576"]).seconds);
  };
  if (isChosen("rename")) {
    const peers = [
      "import onnx; m = onnx.load(a); m.graph.input[0].name = m.graph.node[0].input[0] = 'image'; onnx.save(m, b)",
      "import onnx_ir as ir; m = ir.load(a); m.graph.inputs[0].name = 'image'; ir.save(m, b)",
    ];
    await compare("Rename an input and save", applying(model("embedded", tensors), rename), peers, output);
  }
  const summary = "print(x.min(), x.mean(dtype='f8'), x.max())";
  const peers = [
    `import onnx\nfor t in onnx.load(a).graph.initializer: x = onnx.numpy_helper.to_array(t); ${summary}`,
    `import onnx_ir as ir\nfor v in ir.load(a).graph.initializers.values(): x = v.const_value.numpy(); ${summary}`,
  ];
  for (const dtype of ["float32", "float16", "bfloat16", "float8_e4m3fn", "int8"].filter(isChosen)) {
    const input = model("embedded", tensors, dtype);
    await compare(`\`info\` with statistics, ${dtype}`, ["info", input], peers, "/dev/null");
    if (dtype !== "float32") rmSync(input);
  }
  return `Seconds for a model of ${weightsOf(tensors)}, and in brackets the peak memory in MB.\n\n${table}`;
}

export async function simplify() {
  const input = model("encoder", sized(15874, 300));
  const table = new Table(
    `\`simplify\` on a transformer of ${await nodesIn(input)} nodes`,
    "Seconds (MB)",
    "Nodes left",
  );
  const args = applying(input, { op: "simplify" });
  table.add("onnxsmith", costOf([...ours, ...args]), await nodesIn(output));
  table.add("Native program", costOf([native(), ...args]), await nodesIn(output));
  const peers = {
    OnnxSlim: "import onnxslim; onnxslim.slim(a, b)",
    onnxsim: "import onnx, onnxsim; onnx.save(onnxsim.simplify(onnx.load(a))[0], b)",
  };
  for (const [name, code] of Object.entries(peers).filter(([name]) => isChosen(name))) {
    const cost = await orFailure(() => costOf(inPython(code, input)));
    table.add(name, cost, /^\d/.test(cost) ? await nodesIn(output) : "");
  }
  return String(table);
}

export async function quantize() {
  const tensors = sized(64, 2);
  const input = model("embedded", tensors);
  const table = new Table(`${weightsOf(tensors)} of weights to 4 bits`, "Seconds (MB)");
  const args = applying(input, { op: "quantize", mode: "weights" });
  table.add("onnxsmith", costOf([...ours, ...args]));
  table.add("Native program", costOf([native(), ...args]));
  const peers = {
    "ONNX Runtime": `import onnx; from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
tool = MatMulNBitsQuantizer(onnx.load(a), block_size=32, is_symmetric=True); tool.process(); onnx.save(tool.model.model, b)`,
    onnxsim: "import onnx, onnxsim; onnx.save(onnxsim.quantize_weight_only_matmul_nbits(onnx.load(a)), b)",
  };
  for (const [name, code] of Object.entries(peers).filter(([name]) => isChosen(name)))
    table.add(name, await orFailure(() => costOf(inPython(code, input))));
  return String(table);
}

export function huge() {
  const tensors = sized(640, 6);
  const input = model("external", tensors);
  const parts = join(work, "parts");
  const table = new Table(`With ${weightsOf(tensors)} of external data`, "Seconds (MB)");
  const report = (/** @type {string} */ name, /** @type {string[]} */ args) =>
    table.add(name, costOf([...ours, ...args], 1));
  report("Rename an input, keeping the data file", [
    ...applying(input, rename).with(2, join(work, "kept.onnx")),
    "--keep-data",
  ]);
  report("Split in three", ["split", input, out, "--parts", "3"]);
  rmSync(parts, { recursive: true, force: true });
  renameSync(out, parts);
  report("Merge the parts", ["merge", join(parts, "split.json"), "-o", output]);
  for (const folder of [parts, out]) rmSync(folder, { recursive: true });
  return String(table);
}

export async function edit() {
  const { openModel } = await import("onnxsmith");
  const table = new Table("Milliseconds for an edit and its undo", "Rename", "Remove a node", "Add an output");
  for (const size of sized([1654, 15874], [300])) {
    const path = model("encoder", size);
    const opened = await openModel(path);
    const { nodes } = await opened.outline();
    const late = nodes.findLast(({ opType }) => opType === "Softmax")?.outputs[0] ?? "";
    /** @param {number} rounds @param {() => Promise<unknown>} change */
    const timeOf = async (rounds, change) => {
      const times = [];
      while (times.length < rounds) {
        const start = performance.now();
        await change();
        await opened.undo();
        times.push(performance.now() - start);
      }
      return median(times);
    };
    table.add(
      `${figure(nodes.length)} nodes`,
      await timeOf(sized(1000, 10), () => opened.renameValue({ from: "w0", to: "renamed" })),
      await timeOf(sized(1000, 10), () => opened.removeNodes({ nodes: ["/encoder/layer.0/Add_1"] })),
      await timeOf(15, () => opened.addOutput({ name: late })),
    );
    opened.close();
  }
  return String(table);
}

export function startup() {
  const table = new Table("`info` on a small model", "Seconds (MB)");
  const args = ["info", model("encoder", 1)];
  const commands = {
    onnxsmith: [...ours, ...args],
    "Native program": [native(), ...args],
    "`node -e 0`": [process.execPath, "-e", "0"],
  };
  for (const [name, command] of Object.entries(commands)) table.add(name, costOf(command, sized(15, 1)));
  return String(table);
}

export function download() {
  const table = new Table("Module", "kB", "kB gzipped");
  for (const name of [coreModule, ...modulesOnDemand()]) {
    const bytes = readFileSync(join(root, "dist", `${name}.wasm`));
    table.add(`\`${name}\``, ...[bytes, gzipSync(bytes, { level: 9 })].map(({ length }) => Math.round(length / 1000)));
  }
  return String(table);
}
