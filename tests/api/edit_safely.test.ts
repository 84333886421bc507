// Edits on models that punish a careless one. Every model that is run here also goes to ONNX's full checker.
import { expect, test } from "vitest";
import { expectSameResults, floats, ort, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { expectRefusal, numbers, opTypes, runnerWithChecker, withFunction } from "../support/surgery.js";

const run = runnerWithChecker();
const x = floats([3], [1, -2, 3]);
const fork =
  "g (float[3] x) => (float[3] h, float[3] a, float[3] b) { [h] h = Neg(x) [a] a = Mul(h, h) [b] b = Neg(h) }";
const twoTypes = `<ir_version: 9, opset_import: ["": 18, "l": 1]>
  g (float[3] x, int64[3] n) => (float[3] y, int64[3] m) { y = l.F(x) m = l.F(n) }
  <domain: "l", opset_import: ["": 18]> F (p) => (r) { [abs] r = Abs(p) }`;

test.each([
  ["float", "Mul", [0.5], [0.5, -1, 1.5]],
  ["double", "Clip", ["-1", "2.5"], [1, -1, 2.5]],
  ["int32", "Add", [[1, 2, 3]], [2, 0, 6]],
  ["float", "Sub", [10, "t"], [9, 12, 7]],
  ["float", "Pow", [2], [1, 4, 9]],
  ["float", "Gather", ["[2, 2, 0]"], [3, 3, 1]],
  ["float", "Reshape", [-1], [1, -2, 3]],
])("on %s data, %s takes the plain numbers %j", async (type, opType, inputs, expected) => {
  const to = { float: 1, double: 11, int32: 6 }[type];
  const model = await modelFrom(`g (float[3] x) => (float[3] y) { t = Cast<to = ${to}>(x) y = Cast<to = 1>(t) }`);
  await model.insertNode({ on: "t", opType, inputs });
  expect(numbers((await run(model, { x })).y)).toEqual(expected);
});

test("a plain number suits each call of a function, and is never cut to fit", async () => {
  const model = await modelFrom(twoTypes);
  await model.insertNode({ after: "abs", opType: "Mul", inputs: [2] });
  const { y, m } = await run(model, { x, n: new ort.Tensor("int64", [1n, -2n, 4n], [3]) });
  expect([numbers(y), numbers(m)]).toEqual([
    [2, 4, 6],
    [2, 4, 8],
  ]);
  await expectRefusal(model, () => model.insertNode({ on: "n", opType: "Mul", inputs: [0.5] }), "BAD_VALUE", "0.5");
});

test("a number that is a value's name means the value, with a warning", async () => {
  const model = await modelFrom('g (float[3] x) => (float[3] y) { "2" = Neg(x) [last] y = Neg("2") }');
  const { warnings } = await model.insertNode({ after: "last", opType: "Mul", inputs: ["2"] });
  expect(warnings).toEqual([expect.stringContaining("write 2.0")]);
  await model.insertNode({ on: "y", opType: "Add", inputs: ["2.0"] });
  expect(numbers((await run(model, { x })).y)).toEqual([1, -2, -7]);
});

test.each([
  [{ on: "h", before: "b" }, [-1, 1, 2]],
  [{ after: "h", before: "a" }, [-1, 4, 1]],
  [{ before: "a" }, [-1, 4, 1]],
  [{ before: "a", index: 1 }, [-1, 2, 1]],
  [{ after: "h", onlyOutput: true }, [-2, 1, 1]],
])("a node goes on one branch of a fork: %j", async (place, expected) => {
  const model = await modelFrom(fork);
  await model.insertNode({ ...place, opType: "Mul", inputs: [2] });
  const { h, a, b } = await run(model, { x });
  expect([h, a, b].map((result) => numbers(result)[0])).toEqual(expected);
});

test("no edit leaves a required input unwired", async () => {
  const model = await modelFrom(withFunction);
  await expectRefusal(model, () => model.insertNode({ on: "x", opType: "Add" }), "BAD_ARGUMENT", "2 inputs");
  await expectRefusal(model, () => model.insertNode({ on: "x", opType: "Sum", inputs: [""] }), "BAD_ARGUMENT", "empty");
  const call = { on: "x", opType: "Mix", domain: "local" };
  await expectRefusal(model, () => model.insertNode(call), "BAD_ARGUMENT", "'minus'");
  await expectRefusal(model, () => model.disconnect({ node: "call", input: 0 }), "VALUE_IN_USE", "'leak'");
});

test("a string attribute takes only what its operator knows at that opset", async () => {
  const model = await modelFrom("g (float[3] x) => (float[5] y) <int64[2] p = {1, 1}> { [pad] y = Pad(x, p) }");
  const set = (value: string) => () => model.setAttribute({ node: "pad", name: "mode", value });
  await expectRefusal(model, set("wrap"), "BAD_VALUE", "'constant', 'reflect', 'edge'");
  await set("edge")();
  expect(numbers((await run(model, { x })).y)).toEqual([1, 1, -2, 3, 3]);
});

test.each([
  ["float32", 7.5],
  ["int64", 2n ** 60n + 1n],
  ["int4", -3],
])("some cells of a large %s constant are set", async (dtype, value) => {
  const model = await modelFrom("g (float[3] x) => (float[3] y) { y = Neg(x) }", { opset: 21, ir: 10 });
  await model.addConstant({ name: "w", dtype, shape: [300, 100], values: 1 });
  await model.setConstant({ name: "w", at: [[2, 1], 29999], values: [value, 0] });
  await model.setConstant({ name: "w", at: [202, 203], values: 2 });
  const part = async (first: number, count: number) => {
    await model.addConstant({
      name: "part",
      values: (await model.getConstant({ name: "w", first, count })).data,
      dtype,
    });
    const { data } = await model.getConstant({ name: "part" });
    await model.undo();
    return Array.from(data as ArrayLike<number | bigint>, String);
  };
  if (dtype === "int4") await model.convertConstant({ name: "w", dtype: (dtype = "int8") });
  expect(await part(200, 5)).toEqual(["1", String(value), "2", "2", "1"]);
  expect(await part(29998, 2)).toEqual(["1", "0"]);
  await expectRefusal(model, () => model.setConstant({ name: "w", at: [[0, 100]], values: 1 }), "BAD_VALUE", "[0,100]");
  await expectRefusal(
    model,
    () => model.setConstant({ name: "w", at: [0, 1], values: [1, 2, 3] }),
    "SHAPE_MISMATCH",
    "2 cells",
  );
});

test("an edit that changes nothing keeps Redo, and line breaks survive", async () => {
  const model = await modelFrom("g (float[3] x) => (float[3] y) <float[3] w = {1, 2, 3}> { [n] y = Add(x, w) }");
  const text = " one\r\ntwo = 2\n";
  const steps = [
    { op: "setMetadata", entries: { notes: text } },
    { op: "setDocString", value: "x", text },
    { op: "setDocString", node: "n", text },
    { op: "setModelInfo", producerName: "me", graphName: "mine" },
    { op: "setConstant", name: "w", values: [4, 5, 6] },
    { op: "setConstant", name: "w", at: 1, values: 5 },
    { op: "transposeConstant", name: "w", perm: [0] },
    { op: "renameNode", node: "n", to: "n" },
  ];
  await model.apply({ version: 1, steps });
  await model.renameNode({ node: "n", to: "later" });
  await model.undo();
  expect((await model.apply({ version: 1, steps })).flatMap(({ changes }) => changes)).toEqual([]);
  expect(await model.redo()).toBe(true);
  expect(
    Buffer.from(await model.toBytes())
      .toString()
      .split(text),
  ).toHaveLength(4);
});

test("a selector may match several nodes", async () => {
  const model = await modelFrom(
    "g (float[3] x) => (float[3] y) { a = LeakyRelu(x) b = LeakyRelu<alpha = 0.1>(a) y = Neg(b) }",
  );
  const node = { opType: "LeakyRelu" };
  await model.removeAttribute({ node, name: "alpha" });
  await model.setAttribute({ node, name: "alpha", value: 0.5 });
  await model.insertNode({ after: node, opType: "Mul", inputs: [2] });
  expect(numbers((await run(model, { x })).y)).toEqual([-4, 2, -12]);
  await model.replaceNode({ node, with: "Relu" });
  expect(await opTypes(model)).toEqual(["Relu", "Mul", "Relu", "Mul", "Neg"]);
});

test.each([
  { op: "removeNodes", nodes: ["floor"] },
  { op: "replaceNode", node: "floor", with: "Ceil" },
  { op: "insertNode", after: "floor", opType: "Clip", inputs: [9] },
])("declared shapes follow an edit of the arithmetic on sizes: $op", async (step) => {
  const model = await modelFrom(`g (float[3] x) => (float[4] y) <float k = {1.5}, float two = {2}, float[4] z> {
    s = Shape(x) f = Cast<to = 1>(s) m = Mul(f, k) [floor] r = Floor(m) d = Mul(r, two) h = Sub(d, r2)
    r2 = Constant<value = float {4}>() n = Cast<to = 7>(h) z = ConstantOfShape(n) y = Neg(z) }`);
  await model.apply({ version: 1, steps: [{ op: "sortNodes" }, step] });
  const { dims } = (await run(model, { x })).y!;
  expect(dims).not.toEqual([4]);
  expect([dims[0], null]).toContain((await model.info()).outputs[0]!.shape![0]);
});

const dequantized = (scales: string, attributes: string) => `g (float[1] x) => (float[?,?] y)
  <int8[2,2] w = {1, 2, 3, 4}, ${scales}> { [dq] y = DequantizeLinear<${attributes}>(w, s) }`;

test.each([
  ["float[2] s = {1, 10}", "axis = 0", [1, 30, 2, 40]],
  ["float[2] s = {1, 10}", "axis = -1", [1, 3, 20, 40]],
  ["float[2,1] s = {1, 10}", "axis = 1, block_size = 2", [1, 30, 2, 40]],
])("scales follow their axis: %s, %s", async (scales, attributes, transposed) => {
  const model = await modelFrom(dequantized(scales, attributes), { opset: 21, ir: 10 });
  const feeds = { x: floats([1]) };
  const before = await run(model, feeds);
  expect((await model.insertTransposePair({ node: "dq", permBefore: [1, 0] })).warnings).toEqual([]);
  expectSameResults(await run(model, feeds), before);
  await model.undo();
  await expectRefusal(model, () => model.transposeConstant({ name: "w", shape: [4] }), "CHANGES_RESULT", "'dq'");
  await model.transposeConstant({ name: "w", perm: [1, 0] });
  expect(numbers((await run(model, feeds)).y)).toEqual(transposed);
});

test("a pair of transposes warns only where the order of axes matters", async () => {
  const model = await modelFrom("g (float[2,2] x) => (float[2,2] y) { [relu] a = Relu(x) [soft] y = Softmax(a) }");
  const warningsAt = async (node: string) => (await model.insertTransposePair({ node, permBefore: [1, 0] })).warnings;
  expect(await warningsAt("relu")).toEqual([]);
  expect(await warningsAt("soft")).toEqual([expect.stringContaining("'soft'")]);
});

test.each([
  ["matmulToConv", "a = MatMul(x, w)"],
  ["gemmToConv", "t = Transpose(w) a = Gemm(x, t)"],
  ["removeInitializerReshapes", "r = Reshape(w, s) a = Add(x, r)"],
])("after %s, a default that was built in cannot be fed and ignored", async (op, body) => {
  const model = await modelFrom(`g (float[2,2] x, ${weight("w", [2, 2])}) => (float[2,2] y) <int64[2] s = {2, 2}> {
    ${body} y = Add(a, w) }`);
  const feeds = { x: floats([2, 2]) };
  const before = await runInOrt(model, feeds);
  const [report] = await model.apply({ version: 1, steps: [{ op }] });
  expect(report!.warnings).toEqual([expect.stringContaining("'w'")]);
  expect((await model.getValue({ name: "w" })).isInput).toBe(false);
  expectSameResults(await run(model, feeds), before);
});

test("Slice is not added for a type that it does not take", async () => {
  const model = await modelFrom(
    `g (float[2,2] x) => (float[2,2] y) <float s = {1}> { [q] q = Cast<to = 17>(x) [dq] y = DequantizeLinear(q, s) }`,
    { opset: 19 },
  );
  const slicing = { after: "q", before: "dq", sliceAxis: 1, count: 2 };
  await expectRefusal(model, () => model.insertSlicesConcat(slicing), "TYPE_MISMATCH", "float8");
});

test("many initializers leave the inputs, and the rest keep their order", async () => {
  const names = Array.from({ length: 200 }, (_, index) => `w${index}`);
  const read = names.filter((_, index) => index % 2 === 0);
  const inputs = names.map((name) => `float[1] ${name} = {1}`).join(", ");
  const model = await modelFrom(`g (${inputs}, float[3] x) => (float[3] y) { y = Sum(x, ${read.join(", ")}) }`);
  const before = await model.toBytes();
  await model.removeUnused();
  expect((await model.listScopes()).scopes[0]!.inputs).toEqual([...read, "x"]);
  expect(numbers((await run(model, { x })).y)).toEqual([101, 98, 103]);
  await model.undo();
  expect(await model.toBytes()).toEqual(before);
});
