import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { expectSameResults, floats, python, runInOrt } from "../support/judges.js";
import { modelFrom, temporaryFolder, weight } from "../support/models.js";

const layers = `g (float[1,32] x) => (float[1,32] y) <${weight("w1", [32, 32], 1)}, ${weight("w2", [32, 32], 2)}> {
  a = MatMul(x, w1)  b = Relu(a)  y = MatMul(b, w2) }`;
const feeds = { x: floats([1, 32]) };

async function folderWithModel(form: "single" | "external" = "single"): Promise<string> {
  const folder = temporaryFolder();
  await (await modelFrom(layers)).save(join(folder, "in.onnx"), { form });
  return folder;
}

test("parts with external data hold only their own weights, verify, and merge through split.json", async () => {
  const folder = await folderWithModel("external");
  expect(cli(folder, "split", "in.onnx", "parts", "--parts", "2", "--verify").status).toBe(0);
  expect(readFileSync(join(folder, "parts/part-2.onnx.data"))).toHaveLength(32 * 32 * 4);
  expect(cli(folder, "verify", "in.onnx", "parts/split.json").status).toBe(0);
  expect(cli(folder, "merge", "parts/split.json", "-o", "out.onnx", "--single-file").status).toBe(0);
  const expected = await runInOrt(await modelFrom(layers), feeds);
  expectSameResults(await runInOrt(readFileSync(join(folder, "out.onnx")), feeds), expected);
});

test("a dry run, a refusal and wrong usage write nothing", async () => {
  const folder = await folderWithModel();
  const dry = cli(folder, "split", "in.onnx", "parts", "--at", "b", "--dry-run", "--json");
  expect(JSON.parse(dry.stdout)).toMatchObject({ parts: [{ nodeCount: 2 }, { nodeCount: 1 }], files: [] });
  expect(cli(folder, "split", "in.onnx", "parts", "--at", "y").status).toBe(1);
  expect(cli(folder, "split", "in.onnx", "parts").status).toBe(2);
  expect(cli(folder, "merge", "in.onnx", "in.onnx", "-o", "out.onnx", "--connect", "y=z").status).toBe(1);
  expect(readdirSync(folder)).toEqual(["in.onnx"]);

  mkdirSync(join(folder, "parts/part-2.onnx"), { recursive: true });
  expect(cli(folder, "split", "in.onnx", "parts", "--at", "b").stderr).toContain("not a regular file");
  expect(readdirSync(join(folder, "parts"))).toEqual(["part-2.onnx"]);
});

test("a plan finds its sources beside itself, and may not overwrite the model", async () => {
  const folder = await folderWithModel();
  await (
    await modelFrom(`g (float[1,32] y) => (float[1,32] z) { z = Softmax(y) }`)
  ).save(join(folder, "plans/post.onnx"));
  const parts = [
    { name: "tail", source: "./post.onnx", outputs: ["z"] },
    { name: "in", outputs: ["y"] },
  ];
  writeFileSync(join(folder, "plans/plan.json"), JSON.stringify({ version: 1, parts }));
  const { stdout } = cli(folder, "split", "in.onnx", "parts", "--plan", "plans/plan.json", "--json");
  expect(JSON.parse(stdout)).toMatchObject({ parts: [{ name: "in" }, { name: "tail", inputs: [{ from: "in" }] }] });
  expect(cli(folder, "split", "in.onnx", ".", "--plan", "plans/plan.json").stderr).toContain(
    "is an input of this split",
  );
});

test("a split.json cannot lead out of its folder", async () => {
  const folder = await folderWithModel();
  cli(folder, "split", "in.onnx", "parts", "--at", "b");
  const path = join(folder, "parts/split.json");
  writeFileSync(path, readFileSync(path, "utf8").replace("part-1.onnx", "../in.onnx"));
  expect(cli(folder, "merge", "parts", "-o", "out.onnx").stderr).toContain("not a plain name");
});

test("a merge with connections is verified against the chain, and diff tells it from the original", async () => {
  const folder = await folderWithModel();
  const merged = cli(folder, "merge", "in.onnx", "in.onnx", "-o", "out.onnx", "--connect", "y=x", "--verify", "--json");
  expect(JSON.parse(merged.stdout)).toMatchObject({ connections: [{ from: 0, to: 1 }], verification: { ok: true } });
  expect(cli(folder, "diff", "in.onnx", "in.onnx").status).toBe(0);
  const { status, stdout } = cli(folder, "diff", "in.onnx", "out.onnx");
  expect(status).toBe(1);
  expect(stdout).toContain("Nodes: 3 added");
});

const unary = (from: string, to: string, op: string) =>
  `g (float[3] ${from}) => (float[3] ${to}) { ${to} = ${op}(${from}) }`;

test.each([
  ["prefixes, in series", [unary("x", "y", "Exp"), unary("y", "z", "Neg")], ["--prefixes", "a_", "b_"]],
  ["prefixes, side by side", [unary("x", "y", "Exp"), unary("x", "y", "Neg")], ["--prefixes", '["", "b_"]']],
  ["two outputs of one name", [unary("x", "y", "Exp"), unary("x", "y", "Neg")], []],
  ["a namesake that is not connected", [unary("x", "y", "Exp"), unary("y", "z", "Neg")], ["--side-by-side"]],
  [
    "an output that feeds two inputs",
    [unary("x", "y", "Exp"), "g (float[3] a, float[3] b) => (float[3] z) { z = Mul(a, b) }"],
    ["--connect", "y=a", "--connect", "y=b"],
  ],
  [
    "a value that is handed on",
    [unary("x", "y", "Exp"), "g (float[3] a) => (float[3] a, float[3] n) { n = Neg(a) }", unary("b", "z", "Sin")],
    ["--connect", "y=a", "--connect", "a=b"],
  ],
])("merge --verify compares every output, with %s", async (_, texts, flags) => {
  const folder = temporaryFolder();
  for (const [index, text] of texts.entries()) await (await modelFrom(text)).save(join(folder, `${index}.onnx`));
  const paths = texts.map((_, index) => `${index}.onnx`);
  const { status, stderr } = cli(folder, "merge", ...paths, "-o", "out.onnx", "--verify", ...flags);
  expect(status, stderr).toBe(0);
  expect(stderr).not.toContain("Not compared");
});

test("sparse weights and quantization annotations survive a split and a merge", () => {
  const cwd = temporaryFolder();
  python(
    `m = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 18]> g (float[3] x) => (float[3] y) <float s = {0.5}> { a = Add(x, w) y = Mul(a, w) }')
tensor = onnx.numpy_helper.from_array
m.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(tensor(np.float32([2]), "w"), tensor(np.int64([1])), [3]))
m.graph.quantization_annotation.add(tensor_name="y").quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="s")
onnx.save(m, "in.onnx")`,
    { cwd },
  );
  cli(cwd, "split", "in.onnx", "parts", "--at", "a");
  cli(cwd, "merge", "parts", "-o", "out.onnx");
  const counts = `for path in "parts/part-1.onnx", "parts/part-2.onnx", "out.onnx":
  g = onnx.load(path).graph
  print(len(g.sparse_initializer), len(g.quantization_annotation), len(g.initializer))`;
  expect(python(counts, { cwd })).toBe("1 0 0\n1 1 1\n1 1 1\n");
});
