// Measures whole processes beside the peers, and prints Markdown. `npm run bench -- NAME...` runs only some sections.
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { cmakeBuild } from "../scripts/lib/cmake.mjs";
import { root, run, stop } from "../scripts/lib/shell.mjs";
import { applying, installPeers, measure, model, ours, out, output, python, work } from "./measure.mjs";
import { measureScaling } from "./scaling.mjs";
import { row, table } from "./table.mjs";

run(process.execPath, ["scripts/build.mjs"]);
const native = join(await cmakeBuild("native", ["bench_native"]), "bench_native");
installPeers();
const { openModel } = await import("onnxsmith");

const inPython = (/** @type {string} */ code, /** @type {string} */ input) => [
  python,
  "-c",
  `import sys; _, a, b = sys.argv\n${code}`,
  input,
  output,
];
const rename = { op: "renameValue", from: "t0", to: "image" };

async function nodesLeft() {
  const result = await openModel(output);
  const { nodeCount } = await result.info();
  result.close();
  return nodeCount;
}

/**
 * Our wasm build comes first, and the others' times are also given as multiples of it.
 * @param {string} title
 * @param {Record<string, string[]>} commands
 * @param {{ countNodes?: boolean, runs?: number }} [options]
 */
async function compare(title, commands, { countNodes = false, runs = 3 } = {}) {
  table(title, ["Program", "Seconds", "Against ours", "Peak MB", ...(countNodes ? ["Nodes left"] : [])]);
  let base;
  for (const [name, command] of Object.entries(commands)) {
    try {
      const { seconds, megabytes } = measure(command, runs);
      base ??= seconds;
      row(
        name,
        seconds.toFixed(3),
        (seconds / base).toFixed(2),
        megabytes.toFixed(0),
        ...(countNodes ? [await nodesLeft()] : []),
      );
    } catch (error) {
      if (name.startsWith("onnxsmith")) throw error;
      row(
        name,
        `failed: ${String(/** @type {{ stderr?: string }} */ (error).stderr)
          .trim()
          .split("\n")
          .pop()}`,
        "",
        "",
      );
    }
  }
}

const both = (/** @type {string[]} */ args) => ({
  "onnxsmith (wasm)": [...ours, ...args],
  "onnxsmith (native)": [native, ...args],
});

/** @type {Record<string, () => Promise<void> | void>} */
const sections = {
  rename() {
    const input = model("embedded", 64);
    return compare("Rename an input of a 1 GiB model and save", {
      ...both(applying(input, rename)),
      "Python onnx": inPython(
        "import onnx; m = onnx.load(a); m.graph.input[0].name = m.graph.node[0].input[0] = 'image'; onnx.save(m, b)",
        input,
      ),
      "onnx-ir": inPython(
        "import onnx_ir as ir; m = ir.load(a); m.graph.inputs[0].name = 'image'; ir.save(m, b)",
        input,
      ),
      "plain copy (dd)": ["dd", `if=${input}`, `of=${output}`, "bs=8M", "status=none"],
    });
  },
  async statistics() {
    const summary = "print(x.min(), x.mean(dtype='f8'), x.max())";
    for (const dtype of ["float32", "float16", "bfloat16", "float8_e4m3fn", "int8"]) {
      const input = model("embedded", 64, dtype);
      await compare(`\`info\` with statistics over 1 GiB of ${dtype}`, {
        ...both(["info", input]),
        "Python onnx with NumPy": inPython(
          `import onnx\nfor t in onnx.load(a).graph.initializer: x = onnx.numpy_helper.to_array(t); ${summary}`,
          input,
        ),
        "onnx-ir with NumPy": inPython(
          `import onnx_ir as ir\nfor v in ir.load(a).graph.initializers.values(): x = v.const_value.numpy(); ${summary}`,
          input,
        ),
        "plain read (dd)": ["dd", `if=${input}`, "of=/dev/null", "bs=256K", "status=none"],
      });
      if (dtype !== "float32") rmSync(input);
    }
  },
  simplify() {
    const input = model("encoder", 15874);
    const onnxsim = `import fs from "node:fs"; import { simplify } from "onnxsim";
      fs.writeFileSync(process.argv[2], (await simplify(fs.readFileSync(process.argv[1]))).model);`;
    return compare(
      "`simplify` on a transformer of 15,900 nodes",
      {
        ...both(applying(input, { op: "simplify" })),
        OnnxSlim: inPython("import onnxslim; onnxslim.slim(a, b)", input),
        "onnxsim (npm)": [process.execPath, "--input-type=module", "-e", onnxsim, input, output],
      },
      { countNodes: true },
    );
  },
  huge() {
    const input = model("external", 640);
    const parts = join(work, "parts");
    table("A 10 GiB model with external data", ["Work", "Seconds", "Peak MB"]);
    const report = (/** @type {string} */ name, /** @type {string[]} */ args) => {
      const { seconds, megabytes } = measure([...ours, ...args], 1);
      row(name, seconds.toFixed(1), megabytes.toFixed(0));
    };
    report("open and edit, keeping the data file", [
      ...applying(input, rename).with(2, join(work, "kept.onnx")),
      "--keep-data",
    ]);
    report("split in three", ["split", input, out, "--parts", "3"]);
    rmSync(parts, { recursive: true, force: true });
    renameSync(out, parts);
    report("merge the parts", ["merge", join(parts, "split.json"), "-o", output]);
    for (const folder of [parts, out]) rmSync(folder, { recursive: true });
  },
  scaling: measureScaling,
  async edit() {
    table("A small edit and its undo, in an open model", ["Nodes", "Microseconds"]);
    for (const nodes of [1654, 15874]) {
      const opened = await openModel(model("encoder", nodes));
      const times = [];
      for (let round = 0; round < 2000; round++) {
        const start = performance.now();
        await opened.renameValue({ from: "w0", to: "renamed" });
        await opened.undo();
        await opened.removeNodes({ nodes: ["/encoder/layer.0/Add_1"] });
        await opened.undo();
        times.push((performance.now() - start) * 500);
      }
      opened.close();
      row(nodes, (times.sort((left, right) => left - right)[1000] ?? NaN).toFixed(0));
    }
  },
  async startup() {
    await compare(
      "`info` on a small model",
      { ...both(["info", model("encoder", 1)]), "node -e 0": [process.execPath, "-e", "0"] },
      { runs: 15 },
    );
    const core = readFileSync(join(root, "dist/core.wasm"));
    console.log(
      `\nThe core is ${(core.length / 1e6).toFixed(2)} MB, and ${(gzipSync(core, { level: 9 }).length / 1e6).toFixed(3)} MB gzipped.`,
    );
  },
  web: () => run(process.execPath, ["bench/web.mjs"], { stdio: "inherit" }),
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sections);
for (const name of chosen) await (sections[name] ?? stop(`The sections are ${Object.keys(sections).join(", ")}.`))();
