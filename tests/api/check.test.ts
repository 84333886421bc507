import { type CheckResult, type Model, openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { floats, ort, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom } from "../support/models.js";
import { withIf } from "../support/surgery.js";

const head = "g (float[2] x) => (float[2] y)";
const branches = (first: string) =>
  `${head} <bool c = {1}> { h = Relu(x) y = If(c) <then_branch = t () => ${first}, else_branch = e () => (float[2] b) { b = Abs(h) }> }`;
const local = (body: string) =>
  `<ir_version: 9, opset_import: ["": 18, "l": 1]> ${head} { y = l.F(x) } <domain: "l", opset_import: ["": 18, "l": 1]> F (a) => (b) { ${body} }`;
const loop = (state: string, body: string) =>
  `${head} <int64 n = {1}> { y = Loop(n, "", x) <body = b (int64 i, bool c, ${state}) => (bool d, r) { d = Identity(c) ${body} }> }`;

const codes = ({ problems }: CheckResult) => problems.map(({ code }) => code);
const run = (model: Model) => runInOrt(model, { x: floats([2]), z: new ort.Tensor("float32", [1], [1]) });

test.each([
  `${head} { y = Relu(x) }`,
  branches("(float[2] a) { a = Neg(h) }"),
  // A subgraph may reuse a name that its parent defines later.
  branches("(float[2] y) { y = Neg(h) }"),
  local("b = Relu(a)"),
  // A function may be called with several types, and without an input that its body can do without.
  local("b = Neg(a)").replace("{ y = l.F(x)", "{ n = Cast<to = 7>(x) m = l.F(n) f = Cast<to = 1>(m) y = l.F(f)"),
  local("b = Clip(a, low)").replace("F (a)", "F (a, low)"),
  loop("float[2] s", "r = Neg(s)"),
])("a sound model has no problems: %s", async (text) => {
  const model = await modelFrom(text);
  expect(await model.check()).toEqual({ ok: true, errorCount: 0, warningCount: 0, problems: [] });
  expect((await run(model)).y?.dims).toEqual([2]);
});

test.each([
  ["CYCLE", `${head} { a = Add(x, y) y = Neg(a) }`],
  ["UNDEFINED_VALUE", `${head} { y = Add(x, nothing) }`],
  ["UNDEFINED_VALUE", branches("(float[2] h) { }")],
  ["DUPLICATE_VALUE", `${head} { y = Relu(x) y = Neg(x) }`],
  ["DUPLICATE_VALUE", branches("(float[2] h) { h = Neg(x) }")],
  ["BAD_TENSOR", `${head} <float[2] w = {1}> { y = Add(x, w) }`],
  ["UNKNOWN_OPERATOR", `${head} { y = Rellu(x) }`],
  ["BAD_NODE", `${head} { y = Relu(x, x) }`],
  ["BAD_NODE", `${head} { y = LeakyRelu<alpha = 0.1, alpha = 0.2>(x) }`],
  ["BAD_NODE", `${head} { y = LeakyRelu<alpha = 1>(x) }`],
  ["BAD_NODE", branches("(float[2] a, float[2] a2) { a = Neg(h) a2 = Neg(h) }")],
  ["TYPE_CONFLICT", `${head} <int64[2] w = {1, 2}> { y = Add(x, w) }`],
  ["SHAPE_CONFLICT", `${head} <float[3] w = {1, 2, 3}> { y = Add(x, w) }`],
  ["OPSET_IMPORT", `${head} { y = other.Thing(x) }`],
  ["BAD_ATTRIBUTE", `${head} <float[1] s = {1}> { y = Resize<mode = "bilinear">(x, "", s) }`],
  ["BAD_ATTRIBUTE", `${head} { y = LpNormalization<p = 3>(x) }`],
  ["BAD_ATTRIBUTE", "g (float[1,1,2] x) => (float[1,1,4] y) { y = MaxPool<kernel_shape = [1], pads = [1, 1]>(x) }"],
  ["BAD_NODE", `${head} { y = Sum(x, "") }`],
  ["SHAPE_CONFLICT", `${head} { y, rest = Split(x) }`],
  ["BAD_NODE", local("b = Relu(a)").replace("l.F(x)", 'l.F("")')],
  ["TYPE_CONFLICT", `${head} { s = SequenceConstruct(x) y = Relu(s) }`],
  ["TYPE_CONFLICT", branches("(bool[2] a) { a = IsNaN(h) }")],
  ["TYPE_CONFLICT", branches("(float[2] a) { a = Not(h) }")],
  ["TYPE_CONFLICT", local("b = Sqrt(a)").replace("{ y =", "{ n = Cast<to = 7>(x) m = l.F(n) y =")],
  ["TYPE_CONFLICT", loop("float[2] s", "r = Cast<to = 7>(s)")],
  ["STALE_TYPE", loop("int64[2] s", "r = Neg(s)")],
  ["SHAPE_CONFLICT", loop("float[2] s", "k = Constant<value_floats = [1.0, 2.0, 3.0]>() r = Add(x, k)")],
  ["SHAPE_CONFLICT", `${head} { y = Clip(x, x) }`],
  ["SHAPE_CONFLICT", `${head} { y = Softmax<axis = 3>(x) }`],
  [
    "SHAPE_CONFLICT",
    `<ir_version: 5, opset_import: ["": 10]> ${branches("(float[4] a) { a = Concat<axis = 0>(h, h) }")}`,
  ],
  ["RECURSIVE_FUNCTION", local("b = l.F(a)")],
])("%s is an error, and ONNX Runtime agrees: %s", async (code, text) => {
  const model = await modelFrom(text);
  const result = await model.check();
  expect(result.ok).toBe(false);
  expect(result.problems[0]).toMatchObject({ severity: "error", code });
  await expect(run(model)).rejects.toBeDefined();
});

test.each([
  ["error", "UNSORTED_NODES", `${head} { y = Neg(a) a = Relu(x) }`],
  ["error", "DUPLICATE_NODE_NAME", `${head} { [n] a = Relu(x) [n] y = Neg(a) }`],
  ["error", "DUPLICATE_VALUE", `${head} <float w = {1}, float w = {1}> { y = Add(x, w) }`],
  ["error", "UNDEFINED_VALUE", "g (float[2] x) => (float[2] y, float lost) { y = Relu(x) }"],
  ["error", "BAD_NODE", `${head} { y = Relu<slope = 1.0>(x) }`],
  ["error", "STALE_TYPE", `${head} <int32[2] a> { a = Relu(x) y = Neg(a) }`],
  [
    "error",
    "STALE_TYPE",
    `<ir_version: 3, opset_import: ["": 8]> g (float[2] x, float[3] w) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }`,
  ],
  ["warning", "STALE_SHAPE", `${head} <float[7] a> { a = Relu(x) y = Neg(a) }`],
  ["warning", "STALE_SHAPE", "g (float[2] x) => (float[7] y) { y = Relu(x) }"],
  ["warning", "MISSING_TYPE", "g (float[2] x) => (float[] y) { y = Relu(x) }"],
  ["warning", "INITIALIZERS_AS_INPUTS", "g (float[2] x, float w = {1}) => (float[2] y) { y = Add(x, w) }"],
  [
    "warning",
    "UNLISTED_INITIALIZERS",
    `<ir_version: 3, opset_import: ["": 8]> ${head} <float w = {1}> { y = Add(x, w) }`,
  ],
  ["warning", "OPSET_IMPORT", `<ir_version: 9, opset_import: ["": 18]> ${head} { y = com.microsoft.Gelu(x) }`],
  ["warning", "OPSET_IMPORT", `<ir_version: 9, opset_import: ["ai.onnx": 18]> ${head} { y = ai.onnx.Relu(x) }`],
  ["warning", "OPSET_VERSION", `<ir_version: 9, opset_import: ["": 13, "": 18]> ${head} { y = Mish(x) }`],
  ["warning", "UNUSED_NODES", branches("(float[2] a) { dead = Neg(h) a = Neg(h) }")],
  ["warning", "UNUSED_INITIALIZERS", `${head} <float w = {1}> { y = Relu(x) }`],
  ["warning", "UNUSED_INPUT", "g (float[2] x, float[1] z) => (float[2] y) { y = Relu(x) }"],
])("the %s %s goes with its repair: %s", async (severity, code, text) => {
  const model = await modelFrom(text);
  const before = await model.check();
  expect(before.problems[0]).toMatchObject({ severity, code });
  expect([before.ok, (await model.check({ strict: true })).ok]).toEqual([severity === "warning", false]);
  await model.apply({ version: 1, steps: [before.problems[0]!.repair!] });
  expect(codes(await model.check())).toEqual([]);
  expect((await run(model)).y?.dims).toEqual([2]);
});

test.each([
  // Only ONNX's checker wants an axis of size 1 at the end of a real signal.
  "g (float[2] x) => (float[1,?,?,2] y) <int64[2] s = {1, 2}, int64 n = {2}> { r = Reshape(x, s) y = STFT(r, n, , n) }",
  `${head} { [c] a = Constant<value_float = 1.0>() [c] b = Constant<value_float = 2.0>() y = Sum(x, a, b) }`,
  `${head} { a = Constant<value_float = 1.0>() a = Constant<value_float = 2.0>() y = Sum(x, a) }`,
])("what ONNX Runtime runs is no error: %s", async (text) => {
  const model = await modelFrom(text);
  expect((await model.check()).ok).toBe(true);
  expect((await run(model)).y).toBeDefined();
});

test("an edit in a branch that ONNX's checker would refuse is not saved", async () => {
  const model = await modelFrom(withIf);
  await model.insertNode({ before: "abs", opType: "Mul", inputs: [[1, 2]] });
  await expect(model.toBytes()).rejects.toMatchObject({ code: "NEW_ERRORS" });
});

test("a data file that is missing or forbidden is named once", async () => {
  const weights =
    'float[2] a = ["location": "w.bin"], float[2] b = ["location": "w.bin"], float[2] c = ["location": "../w.bin"]';
  const text = `<ir_version: 9, opset_import: ["": 18]> ${head} <${weights}> { y = Sum(x, a, b, c) }`;
  const { problems } = await closeAfterTest(await openModel(Buffer.from(text))).check();
  expect(problems.map(({ code, value }) => [code, value])).toEqual([
    ["MISSING_DATA", "c"],
    ["MISSING_DATA", "a"],
  ]);
  expect(problems[0]?.message).toContain("'../w.bin' lies outside");
  expect(problems[1]?.message).toContain("2 tensors");
});

test.each([
  [[2], [1, 5], undefined],
  [[2, 2], [0, 2, 1, 0], undefined],
  [[2], [1, 6], "outside its shape"],
  [[2, 2], [0, 3, 1, 0], "outside its shape"],
  [[2, 2], [1, 0, 1, 0], "do not ascend"],
  [[3], [1, 2, 3], "do not match"],
])("sparse indices of shape %j: %j", async (dims, int64Data, fault) => {
  const values = { name: "s", dims: [2], dataType: 1, floatData: [1, 2] };
  const graph = { sparseInitializer: [{ values, indices: { dims, dataType: 7, int64Data }, dims: [2, 3] }] };
  const { problems } = await closeAfterTest(await openModel(Buffer.from(JSON.stringify({ graph })))).check();
  const found = problems.find(({ code }) => code === "BAD_TENSOR")?.message;
  expect(found).toEqual(fault && expect.stringContaining(fault));
});

test.each([
  ["RELU", "Did you mean 'Relu'?"],
  ["Gelu", "It came with opset 20."],
  ["Upsample", "It was removed."],
])("the unknown operator %s gets a hint", async (opType, hint) => {
  const { problems } = await (await modelFrom(`${head} { y = ${opType}(x) }`)).check();
  expect(problems[0]?.message).toContain(hint);
});

test("every faulty node is listed, up to a limit", async () => {
  const nodes = Array.from({ length: 60 }, (_, index) => `v${index + 1} = Relu(v${index}, v0)`).join("\n");
  const { problems } = await (await modelFrom(`g (float[2] v0) => (float[2] v60) { ${nodes} }`)).check();
  expect(problems).toHaveLength(51);
  expect(problems[1]).toMatchObject({ code: "BAD_NODE", node: { output: "v2" } });
  expect(problems[50]?.message).toContain("10 more");
});

const mixed = `<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1, "l": 1]> ${head} {
  k = Constant<value = float {1}>() a = Add(x, k) b = com.microsoft.Gelu(a) y = l.F(b)
} <domain: "l", opset_import: ["": 20]> F (a) => (b) { b = Relu(a) }`;

test.each([
  ["Add\nRelu\ncom.microsoft:Gelu\n", []],
  ["\ufeff# NPU, no Gelu of ONNX\r\nadd, RELU;\tcom.microsoft::Gelu\r\n", []],
  ['["Add", "F", "com.microsoft.Gelu"]', []],
  ["ops:\n  - Add\n  - Gelu # Relu comes later\n", ["Relu", "com.microsoft:Gelu"]],
])("the operator list %j", async (list, forbidden) => {
  const { problems } = await (await modelFrom(mixed)).check({ allowOps: new TextEncoder().encode(list) });
  expect(problems.map(({ message }) => /operator (\S+) is not/.exec(message)?.[1])).toEqual(forbidden);
});

test.each([
  [Buffer.from("Add,yes\nRelu,no\n"), "Line 2"],
  [Buffer.from("# nothing\n"), "names no operator"],
  [Buffer.from("\ufeffAdd", "utf16le"), "UTF-8"],
])("an operator list that could mislead is refused", async (allowOps, message) => {
  await expect((await modelFrom(mixed)).check({ allowOps })).rejects.toThrow(message);
});

test("static names where dynamic shapes start", async () => {
  const culprits = async (text: string) =>
    (await (await modelFrom(text)).check({ static: true })).problems.map(({ value }) => value);
  expect(await culprits(`${head} { s = Shape(x) y = Reshape(x, s) }`)).toEqual([]);
  expect(await culprits("g (float[N] x) => (float[N] y) { y = Relu(x) }")).toEqual(["x"]);
  expect(await culprits("g (float[2] x) => (int64[1,?] y) { found = NonZero(x) y = Neg(found) }")).toEqual(["found"]);
});
