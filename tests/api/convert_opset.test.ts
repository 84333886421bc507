import { expect, test } from "vitest";
import { expectEditKeepsResults, expectSameResults, floats, python, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, weight } from "../support/models.js";
import { checkerQueue, feedsFor, operatorsOf } from "../support/rewrites.js";
import { openModel } from "onnxsmith";

const check = checkerQueue();
const on = (constants: string, nodes: string, rank = 4) =>
  `g (float[N,4,3,5] x) => (float[${Array(rank).fill("?").join()}] y) ${constants && `<${constants}>`} { ${nodes} }`;

// Name, model, from, to, the operators afterwards.
// prettier-ignore
const cases: [string, string, number, number, string][] = [
  ["attributes become inputs", on("", `a = Slice<starts = [1], ends = [3], axes = [1]>(x) b = Clip<min = -0.5>(a) c = Pad<pads = [0,0,1,0,0,0,0,1], value = 2.0>(b)
    d = ReduceMean<axes = [2]>(c) e = Squeeze<axes = [2]>(d) f, h = Split<axis = 1>(e) y = Unsqueeze<axes = [0]>(h)`), 9, 21, "Clip Pad ReduceMean Slice Split Squeeze Unsqueeze"],
  ["inputs become attributes", on("int64[1] a = {-1}, int64[1] one = {1}, int64[1] three = {3}, float low = {0}, int64[2] p = {1,2}",
    "s = Slice(x, one, three, a) c = Clip(s, low) q = Pad(c, p, , a) r = ReduceSum<keepdims = 0>(q, a) y = Unsqueeze(r, a)"), 18, 9, "Clip Pad ReduceSum Slice Unsqueeze"],
  ["Softmax over several axes", on("", "y = Softmax(x)"), 11, 13, "Flatten Reshape Shape Softmax"],
  ["Softmax over an inner axis", on("", "y = Softmax<axis = 1>(x)"), 13, 11, "Softmax Transpose Transpose"],
  ["Softmax over its default axis", on("", "y = Softmax(x)"), 13, 9, "Softmax"],
  ["Upsample", on("", "y = Upsample<scales = [1.0,1.0,1.5,2.4]>(x)"), 7, 19, "Resize"],
  ["a linear Upsample", on("float[4] s = {1,1,2,3}", 'y = Upsample<mode = "linear">(x, s)'), 9, 13, "Resize"],
  ["a Resize that shrinks", on("float[4] s = {1,1,0.7,0.6}", "y = Resize(x, s)"), 10, 13, "Resize"],
  ["Resize to Upsample", on("float[4] s = {1,1,2,2}", 'y = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(x, , s)'), 18, 8, "Upsample"],
  ["an uneven Split", on("", "a, y = Split<axis = 3, num_outputs = 2>(x)"), 18, 11, "Split"],
  ["a part of a Shape", on("", "s = Shape<start = -2>(x) y = Cast<to = 1>(s)", 1), 15, 9, "Cast Shape Slice"],
  ["LayerNormalization", on(`${weight("s", [3, 5])}, ${weight("b", [3, 5], 2)}`, "y = LayerNormalization<axis = 2>(x, s, b)"), 18, 11, "Add Add Div Mul Pow ReduceMean ReduceMean Sqrt Sub"],
  ["a Clip whose bounds cross", on("float low = {0.5}, float high = {0.25}", "y = Clip(x, low, high)"), 13, 10, "Clip"],
  ["HardSwish", on("", "y = HardSwish(x)"), 14, 13, "HardSigmoid Mul"],
  ["a subgraph", `g (float[1,3] x, bool c) => (float[3] y) { y = If(c) <then_branch = t () => (float[3] a) { a = Squeeze<axes = [0]>(x) },
    else_branch = e () => (float[3] b) { b = ReduceMax<axes = [0], keepdims = 0>(x) }> }`, 11, 18, "If ReduceMax Squeeze"],
];

test.each(cases)("convertOpset: %s", async (name, text, opset, version, operators) => {
  const model = await modelFrom(text, { opset, ir: 8 });
  await expectEditKeepsResults(model, feedsFor(text), () => model.convertOpset({ version }));
  expect(await operatorsOf(model)).toBe(operators);
  await check(name, model);
});

test.each([
  ["steps", on("int64[1] a = {0}, int64[1] b = {2}", "[stride] y = Slice(x, a, b, a, b)"), 9, "'stride'"],
  ["a new mode", on("int64[8] p = {0,0,0,1,0,0,0,1}", '[wrap] y = Pad<mode = "wrap">(x, p)'), 18, "'wrap'"],
  ["a new operator", on("", "[upper] y = Trilu(x)"), 13, "'upper'"],
  ["a new type", on("", "i = Cast<to = 6>(x) [relu] r = Relu(i) y = Cast<to = 1>(r)"), 13, "'relu'"],
  ["a new attribute", on("", "[pool] y = MaxPool<kernel_shape = [2,2], ceil_mode = 1>(x)"), 9, "'ceil_mode'"],
  ["a mask that is read", on("", "[drop] d, m = Dropout(x) y = Where(m, d, x)"), 11, "'drop'"],
  ["an unknown opset", on("", "y = Relu(x)"), 99, "99"],
])("convertOpset refuses %s", async (_, text, version, culprit) => {
  const model = await modelFrom(text, { opset: 19 });
  const before = await model.toBytes();
  await expect(model.convertOpset({ version })).rejects.toThrow(culprit);
  expect(await model.toBytes()).toEqual(before);
});

test("functions, metadata and sparse data are kept", async () => {
  const make = `
model = onnx.parser.parse_model('''<ir_version: 10, opset_import: ["": 12, "local": 1]>
  g (float[3] x) => (float[1,3] y) { a = Add(x, sparse) y = local.Lift<at = [0]>(a) }
  <domain: "local", opset_import: ["": 12]> Lift <at> (p) => (q) { q = Unsqueeze<axes: ints = @at>(p) }''')
model.graph.node[0].metadata_props.add(key="origin", value="layer 1")
parts = [onnx.numpy_helper.from_array(np.array([2], kind), "sparse") for kind in ("f4", "i8")]
model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [3]))
print(model.SerializeToString().hex())`;
  const model = closeAfterTest(await openModel(Buffer.from(python(make).trim(), "hex")));
  await expectEditKeepsResults(model, { x: floats([3]) }, () => model.convertOpset({ version: 18 }));
  const show = `
model = onnx.load_from_string(sys.stdin.buffer.read())
print(model.opset_import[0].version, model.functions[0].opset_import[0].version, len(model.graph.sparse_initializer), model.graph.node[0].metadata_props[0].value)`;
  expect(python(show, { input: await model.toBytes() }).trim()).toBe("18 18 1 layer 1");
  await expect(model.convertOpset({ version: 18, irVersion: 7 })).rejects.toThrow("function 'Lift' needs version 8");
});

test("a float16 Attention is spelled out in a form that ONNX Runtime loads", async () => {
  const nodes = `q = Cast<to = 10>(x) n = Neg(x) k = Cast<to = 10>(n) a = Attention(q, k, q) y = Cast<to = 1>(a)`;
  const text = `g (float[2,2,3,4] x) => (float[2,2,3,4] y) { ${nodes} }`;
  const model = await modelFrom(text, { opset: 23, ir: 10 });
  const expected = await runInOrt(model, feedsFor(text));
  await model.convertOpset({ version: 22 });
  expect(await operatorsOf(model)).not.toContain("Attention");
  expectSameResults(await runInOrt(model, feedsFor(text)), expected, 5e-3);
  await check("Attention", model);
});

test("the IR version follows the opset unless it is given", async () => {
  const model = await modelFrom(on("", "y = Relu(x)"), { opset: 13, ir: 7 });
  // It is the first field of the file.
  const irVersion = async () => (await model.toBytes())[1];
  await model.convertOpset({ version: 21 });
  expect(await irVersion()).toBe(10);
  await model.convertOpset({ version: 11 });
  expect(await irVersion()).toBe(6);
  await model.convertOpset({ version: 21, irVersion: 9 });
  expect(await irVersion()).toBe(9);
});
