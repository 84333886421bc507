import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { backendTests, expectValid, python } from "../support/judges.js";
import { modelFrom, temporaryFolder, weight } from "../support/models.js";
import { declaredShapes, ints } from "../support/shapes.js";

const header = `<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1, "local": 1]>`;

const cases: Record<string, [text: string, expected: unknown]> = {
  "a merged axis": [`g (float[N,4,6] x) => (float[] y) <${ints("s", [-1, 6])}> { y = Reshape(x, s) }`, ["4*N", 6]],
  "a cache": [`g (float[past,2] a, float[seq,2] b) => (float[] y) { y = Concat<axis = 0>(a, b) }`, ["past+seq", 2]],
  "two strides": [
    `g (float[1,1,H] x) => (float[] y) <${weight("k", [1, 1, 3])}> {
      a = Conv<strides = [2], pads = [1,1]>(x, k) \n y = Conv<strides = [2], pads = [1,1]>(a, k) }`,
    [1, 1, "floor((H+3)/4)"],
  ],
  "PyTorch's expand": [
    `g (float[B,S] x, float[1,1] m) => (float[] y) <${ints("minus", [-1, -1])}, ${ints("ones", [1, 1])}> {
      s = Shape(x) \n open = Equal(s, minus) \n t = Where(open, ones, s) \n y = Expand(m, t) }`,
    ["B", "S"],
  ],
  "a Range of computed length": [
    `g (float[B,S] x) => (int64[] y) <${ints("zero", [0], [])}, ${ints("one", [1], [])}> {
      s = Shape(x) \n n = Gather(s, one) \n twice = Add(n, n) \n y = Range(zero, twice, one) }`,
    ["2*S"],
  ],
  "sizes that may broadcast": [`g (float[N] a, float[M] b) => (float[] y) { y = Add(a, b) }`, [null]],
  "a Loop whose value grows": [
    `g (float[1,3] x) => (float[] y) <${ints("n", [3], [])}, bool go = {1}> {
      y = Loop(n, go, x) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w) { d = Identity(c) \n w = Concat<axis = 0>(v, v) }> }`,
    [null, 3],
  ],
  "a function with an attribute": [
    `g (float[N,3] x) => (float[] y) { a = local.twice<along = 0>(x) \n y = local.twice<along = 1>(a) }
     <domain: "local", opset_import: ["": 18]> twice <along> (p) => (q) { q = Concat<axis: int = @along>(p, p) }`,
    ["2*N", 6],
  ],
  "ONNX Runtime's Attention": [
    `g (float[B,S,8] x, float[8,24] w, float[24] b, float[2,B,2,P,4] past) => (float[] y) {
      out, y = com.microsoft.Attention<num_heads = 2>(x, w, b, , past) }`,
    [2, "B", 2, "P+S", 4],
  ],
  "what follows an unknown operator": [
    `g (float[N,3] x) => (float[] y) <${ints("s", [2, 5])}> { u = com.microsoft.Mystery(x) \n y = Reshape(u, s) }`,
    [2, 5],
  ],
};

test.each(Object.entries(cases))("inferShapes follows %s", async (_, [text, expected]) => {
  const model = await modelFrom(header + text);
  await model.inferShapes();
  expect((await declaredShapes(model)).y).toEqual(expected);
});

test("an output keeps its own name for a size that cannot be inferred", async () => {
  const model = await modelFrom(`g (float[4] x) => (int64[1,found] y) { y = NonZero(x) }`);
  await model.setDim({ dim: 6, force: true });
  expect((await declaredShapes(model)).y).toEqual([1, "found"]);
});

test("removeShapes takes back what inferShapes recorded, in subgraphs too", async () => {
  const model = await modelFrom(`g (float[N] x, bool flag) => (float[N] y) {
    r = Relu(x)
    y = If(flag) <then_branch = t () => (float[N] a) { n = Neg(r) \n a = Abs(n) }, else_branch = e () => (float[N] b) { b = Abs(r) }>
  }`);
  const before = await model.toBytes();
  expect((await model.inferShapes()).changes).toEqual(["Recorded the types of 2 values."]);
  await expectValid(model);
  await model.removeShapes();
  expect(await model.toBytes()).toEqual(before);
});

test.each([
  "Transpose<perm = [5,0]>(x)",
  "Conv(x, x)",
  "Gather<axis = 9>(x, x)",
  "MaxPool<kernel_shape = [1], strides = [0]>(z)",
  "MatMul(x, x)",
])("the malformed node %s is named in a warning", async (node) => {
  const model = await modelFrom(`g (float[2,3] x, float[1,1,4] z) => (float[] y) { [culprit] y = ${node} }`);
  expect((await model.inferShapes()).warnings.join()).toContain("'culprit' cannot run");
});

test("inference agrees with the recorded results of ONNX's node tests", { timeout: 180_000 }, async () => {
  const folder = temporaryFolder();
  const prelude = `import glob, os
cases = sorted(glob.glob(${JSON.stringify(backendTests())} + "/node/*"))[::3]
recorded = lambda case, kind, i: onnx.load_tensor(f"{case}/test_data_set_0/{kind}_{i}.pb")
`;
  // The inputs become constants, so that axes and sizes are known, and the outputs lose their types.
  python(
    `${prelude}for case in cases:
  model = onnx.load(case + "/model.onnx")
  if not all(port.type.HasField("tensor_type") for port in [*model.graph.input, *model.graph.output]): continue
  for i, port in enumerate(model.graph.input):
    model.graph.initializer.append(recorded(case, "input", i))
    model.graph.initializer[-1].name = port.name
  for port in model.graph.output: port.ClearField("type")
  onnx.save(model, os.path.basename(case))`,
    { cwd: folder },
  );
  for (const name of readdirSync(folder)) {
    using model = await openModel(readFileSync(join(folder, name)));
    await model.inferShapes();
    writeFileSync(join(folder, name), await model.toBytes());
  }
  const verdict = python(
    `${prelude}import json
wrong, exact = [], 0
for case in filter(lambda case: os.path.exists(os.path.basename(case)), cases):
  for i, port in enumerate(onnx.load(os.path.basename(case)).graph.output):
    real, ours = recorded(case, "output", i), port.type.tensor_type
    dims = [dim.dim_value if dim.HasField("dim_value") else None for dim in ours.shape.dim]
    fits = len(dims) == len(real.dims) and all(a in (None, b) for a, b in zip(dims, real.dims))
    if ours.elem_type not in (0, real.data_type) or (ours.HasField("shape") and not fits): wrong.append(os.path.basename(case))
    exact += ours.HasField("shape") and dims == list(real.dims)
print(json.dumps({"wrong": wrong, "exact": exact}))`,
    { cwd: folder },
  );
  const { wrong, exact } = JSON.parse(verdict) as { wrong: string[]; exact: number };
  expect(wrong).toEqual([]);
  expect(exact).toBeGreaterThan(550);
});
