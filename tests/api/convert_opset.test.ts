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
  ["Softmax before axes of one element", on("int64[4] s = {0,-1,1,1}", "r = Reshape(x, s) y = Softmax(r)"), 11, 13, "Reshape Softmax"],
  ["Resize by scales on some axes", on("float[2] s = {2,1.5}", 'y = Resize<mode = "linear", axes = [-1,2]>(x, , s)'), 18, 11, "Resize"],
  ["Resize to sizes on some axes", on("int64[2] s = {4,7}", "y = Resize<axes = [2,3]>(x, , , s)"), 19, 13, "Concat Gather Resize Shape"],
  ["Resize of a region on some axes", on("float[2] r = {0.2,0.9}, int64[1] s = {4}",
    'y = Resize<axes = [3], mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize">(x, r, , s)'), 18, 13, "Concat Gather Resize Shape"],
  ["Resize to multiples of its sizes", `g (float[1,1,2,3] x) => (float[1,1,4,9] y) <int64[4] s = {1,1,4,9}> {
    y = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(x, , , s) }`, 13, 9, "Upsample"],
  ["computed pads on some axes", on("int64[1] a = {-2}", "p = Shape<end = 2>(x) y = Pad(x, p, , a)"), 18, 15, "Concat Gather Pad Shape"],
  ["an uneven Split of unknown size", `g (float[S,2] x) => (float[?,2] y, float[?,2] z) { a, y, z = Split<num_outputs = 3>(x) }`, 18, 13, "Add Concat Div Gather Mul Shape Split Sub"],
  ["computed bounds", on("", "high = ReduceMean<keepdims = 0>(x) y = Clip(x, , high)"), 13, 9, "Min ReduceMean"],
  ["a float64 Clip", on("double low = {0.1}", "d = Cast<to = 11>(x) c = Clip(d, low) y = Cast<to = 1>(c)"), 13, 11, "Cast Cast Max"],
  ["a reduction of no axis", on("", "a = ReduceL2<noop_with_empty_axes = 1>(x) y = ReduceSumSquare<noop_with_empty_axes = 1>(a)"), 18, 13, "Abs Mul"],
  ["an integer exponent", on("int64 e = {3}", "y = Pow(x, e)"), 15, 11, "Pow"],
  ["an index from an unknown end", on("int64[2] i = {-1,0}", "y = Gather(x, i)"), 13, 9, "Add Gather Gather Mul Shape"],
  ["negative classes", `g (float[1] x) => (float[4,3] y) <int64[4] i = {-4,-3,-1,2}, int64 d = {3}, float[2] v = {0,1}> { y = OneHot(i, d, v) }`, 11, 9, "Add Cast Cast Less Less OneHot Reshape Where Where"],
  ["DepthToSpace by columns", `g (float[N,8,2,3] x) => (float[N,2,4,6] y) { y = DepthToSpace<blocksize = 2, mode = "CRD">(x) }`, 13, 9, "DepthToSpace Gather"],
  ["a quantized type with no zero point", on("float[4] s = {0.01,0.02,0.03,0.04}", "q = QuantizeLinear<output_dtype = 3>(x, s) y = DequantizeLinear(q, s)"), 21, 13, "DequantizeLinear QuantizeLinear"],
  ["GroupNormalization", on(`${weight("s", [4])}, ${weight("b", [4], 2)}`, "y = GroupNormalization<num_groups = 2>(x, s, b)"), 21, 18, "Add InstanceNormalization Mul Reshape Reshape Reshape Reshape Shape"],
  ["the mean of values far from 0", on(`${weight("s", [5])}, float far = {300}`, "f = Add(x, far) y, mean = LayerNormalization(f, s)"), 17, 16, "Add Add Add Div Mul Pow ReduceMean ReduceMean ReduceMean Sqrt Sub Sub"],
  ["the grid of one image", `g (float[1,2,3] x) => (float[1,1,4,2] y) <int64[4] s = {1,1,1,4}> { y = AffineGrid<align_corners = 1>(x, s) }`, 20, 11, ""],
  ["an operator of ONNX Runtime's own", on(weight("s", [5]), "y = SimplifiedLayerNormalization(x, s)"), 21, 17, "SimplifiedLayerNormalization"],
  ["the old experiments", on("", `a = ImageScaler<scale = 0.5, bias = [1.0,2.0,-1.0,0.0]>(x) b = Affine<alpha = 2.0, beta = -1.0>(a) c = Crop<border = [1,0,2,0]>(b)
    d = Crop<border = [1,1,0,0], scale = [2,1]>(c) e = ScaledTanh<alpha = 2.0, beta = 0.3>(d) y = ParametricSoftplus<alpha = 0.5, beta = 3.0>(e)`),
    8, 13, "Add Add Mul Mul Mul Mul Mul Mul Slice Slice Softplus Tanh"],
  ["Softmax of an empty tensor", "g (float[2,3,0] x) => (float[2,3,0] y) { y = Softmax(x) }", 11, 13, "Flatten Reshape Softmax"],
  ["a subgraph", `g (float[1,3] x, bool c) => (float[3] y) { y = If(c) <then_branch = t () => (float[3] a) { a = Squeeze<axes = [0]>(x) },
    else_branch = e () => (float[3] b) { b = ReduceMax<axes = [0], keepdims = 0>(x) }> }`, 11, 18, "If ReduceMax Squeeze"],
];

test.each(cases)("convertOpset: %s", async (name, text, opset, version, operators) => {
  const model = await modelFrom(text, { opset, ir: 8 });
  await expectEditKeepsResults(model, feedsFor(text), () => model.convertOpset({ version }));
  if (operators) expect(await operatorsOf(model)).toBe(operators);
  // ONNX's checker does not know that operator.
  if (!operators.startsWith("Simplified")) await check(name, model);
});

// prettier-ignore
test.each([
  ["steps", on("int64[1] a = {0}, int64[1] b = {2}", "[stride] y = Slice(x, a, b, a, b)"), 9, "'stride'"],
  ["a new mode", on("int64[8] p = {0,0,0,1,0,0,0,1}", '[wrap] y = Pad<mode = "wrap">(x, p)'), 18, "'wrap'"],
  ["a new operator", on("", "[upper] y = Trilu(x)"), 13, "'upper'"],
  ["a new type", on("", "i = Cast<to = 6>(x) [relu] r = Relu(i) y = Cast<to = 1>(r)"), 13, "'relu'"],
  ["a new attribute", on("", "[pool] y = MaxPool<kernel_shape = [2,2], ceil_mode = 1>(x)"), 9, "'ceil_mode'"],
  ["a mask that is read", on("", "[drop] d, m = Dropout(x) y = Where(m, d, x)"), 11, "'drop'"],
  ["an unknown operator", on("", "[odd] y = Relu6(x)"), 18, "'odd' to opset 18: opset 19 has no such operator"],
  ["a scale for each channel", on("float[4] s = {1,2,3,4}", "[q] q = QuantizeLinear(x, s) y = Cast<to = 1>(q)"), 11, "one scale"],
  ["what a definition needs", on("", "[soft] a = GreaterOrEqual(x, x) y = Cast<to = 1>(a)"), 10, "'soft' to opset 10: it would need Equal"],
  ["branches of two shapes", `g (float[3] x, bool c) => (float[?] y) { y = If(c) <then_branch = t () => (float[3] a) { a = Neg(x) },
    else_branch = e () => (float[6] b) { b = Concat<axis = 0>(x, x) }> }`, 10, "equal shapes"],
  ["axes that may be fed", "g (float[2,3] x, int64[1] a) => (float[?,?] y) <int64[1] a = {0}> { y = ReduceSum(x, a) }", 11, "removeInitializersFromInputs"],
  ["axes computed from what may be fed", "g (float[2,3] x, int64[1] a) => (float[?,?] y) <int64[1] a = {0}> { n = Neg(a) y = ReduceSum(x, n) }", 11, "'a' is an input"],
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

test("a mask that Dropout leaves undefined is refused going up", async () => {
  const model = await modelFrom("g (float[4] x) => (float[4] y, bool[4] m) { y, m = Dropout(x) }", { opset: 11 });
  await expect(model.convertOpset({ version: 13 })).rejects.toThrow("its mask");
});

test("an initializer that may be fed stays so", async () => {
  const text = "g (float[2] x, float low) => (float[2] y) <float low = {0}> { y = Clip(x, low) }";
  const model = await modelFrom(text, { opset: 13 });
  await model.convertOpset({ version: 8 });
  expect([...(await runInOrt(model, { x: floats([2], [-2, 3]) })).y!.data]).toEqual([0, 3]);
  const show =
    "m = onnx.load_from_string(sys.stdin.buffer.read()); print(m.ir_version, *m.graph.node[0].input, len(m.graph.input))";
  expect(python(show, { input: await model.toBytes() }).trim()).toBe("4 x low 2");
});

test("pools keep their windows on both sides of opset 22", async () => {
  const pools = ["MaxPool<", "AveragePool<", "AveragePool<count_include_pad = 1, ", "LpPool<"];
  // Kernel, stride and padding.
  const windows = ["2 2 1", "3 2 1", "3 3 2", "1 2 0", "2 3 1"].map((words) => words.split(" "));
  const refused: string[] = [];
  for (const sizes of ["5,6", "H,W"]) {
    for (const pool of pools) {
      for (const [kernel, stride, pad] of windows) {
        const node = `${pool}kernel_shape = [${kernel},${kernel}], strides = [${stride},${stride}], pads = [0,${pad},${pad},${pad}], ceil_mode = 1>(x)`;
        const model = await modelFrom(`g (float[1,1,${sizes}] x) => (float[1,1,?,?] y) { y = ${node} }`, { opset: 22 });
        const before = await model.toBytes();
        if (!(await model.convertOpset({ version: 19 }).catch(() => void refused.push(node)))) continue;
        for (const shape of sizes === "H,W"
          ? [
              [5, 6],
              [4, 7],
            ]
          : [[5, 6]]) {
          const feeds = { x: floats([1, 1, ...shape]) };
          const expected = await runInOrt(before, feeds);
          expectSameResults(await runInOrt(model, feeds), expected);
          // ONNX's checker compares these sizes with those of the older inference.
          await model.setShapes({ inputs: { x: [1, 1, ...shape] }, outputs: { y: [...expected.y!.dims] } });
          await check(`${node} ${sizes} ${shape.join()}`, model);
          await model.undo();
        }
      }
    }
  }
  expect(refused.filter((node) => !node.includes("count_include_pad"))).toEqual([]);
  const old =
    "g (float[1,1,5] x) => (float[1,1,4] y) { [p] y = MaxPool<kernel_shape = [2], strides = [2], pads = [1,1], ceil_mode = 1>(x) }";
  const model = await modelFrom(old, { opset: 17 });
  expect((await model.convertOpset({ version: 22 })).warnings).toEqual([expect.stringContaining("MaxPool node 'p'")]);
  expect((await model.info()).outputs[0]!.shape).toEqual([1, 1, 3]);
});

test.each([
  ["swapped sizes", "a = Shape<end = 1>(x) b = Shape<start = 1>(x) s = Concat<axis = 0>(b, a)", true],
  [
    "one computed size",
    "a = Shape<start = 1>(x) two = Constant<value_ints = [2]>() h = Mul(a, two) s = Concat<axis = 0>(h, one)",
    false,
  ],
  ["the same sizes", "s = Shape(x)", false],
])("a Reshape to %s still takes an empty tensor before opset 14", async (_, nodes, tiles) => {
  const text = `g (float[A,B] x) => (float[?,?] y) <int64[1] one = {1}> { ${nodes} y = Reshape<allowzero = 1>(x, s) }`;
  const model = await modelFrom(text);
  const before = await model.toBytes();
  await model.convertOpset({ version: 13 });
  for (const feeds of [{ x: floats([2, 0]) }, { x: floats([2, 3]) }])
    expectSameResults(await runInOrt(model, feeds), await runInOrt(before, feeds));
  expect((await operatorsOf(model)).includes("Tile")).toBe(tiles);
});

test.each([
  [
    "float[2,4,3] a, float[5,4] b, float[5] c",
    "<transA = 1, transB = 1, alpha = 0.5, beta = 2.0>(a, b, c)",
    "0.5 * a.swapaxes(1, 2) @ b.T + 2 * c",
  ],
  ["float[4] a, float[4,5] b, float[5] c", "<transA = 1>(a, b, c)", "a @ b + c"],
])("Gemm of opset 29 takes any rank (%#)", async (inputs, call, formula) => {
  const text = `g (${inputs}) => (float[] y) { y = Gemm${call} }`;
  const model = await modelFrom(text, { opset: 29, ir: 14 });
  await model.convertOpset({ version: 9 });
  const feeds = feedsFor(text);
  const arrays = Object.entries(feeds).map(
    ([name, { data, dims }]) => `${name} = np.reshape([${data.join()}], [${dims.join()}])`,
  );
  const code = `${arrays.join("\n")}\ny = ${formula}\nprint([list(y.shape), y.ravel().tolist()])`;
  const [shape, values] = JSON.parse(python(code)) as [number[], number[]];
  expectSameResults(await runInOrt(model, feeds), { y: floats(shape, values) });
});

test("a mask of one column is broadcast in opset 23 and padded in opset 24", async () => {
  const text =
    "g (float[1,1,2,4] q, float[1,1,3,4] k, float[2,1] m) => (float[1,1,2,4] y) { y = Attention(q, k, k, m) }";
  const resultAfter = async (opset: number, ...versions: number[]) => {
    const model = await modelFrom(text, { opset, ir: 12 });
    for (const version of versions) await model.convertOpset({ version });
    return runInOrt(model, feedsFor(text));
  };
  const [broadcast, padded] = [await resultAfter(23, 22), await resultAfter(24, 22)];
  expect(padded.y!.data).not.toEqual(broadcast.y!.data);
  expectSameResults(await resultAfter(23, 24), broadcast);
  expectSameResults(await resultAfter(24, 23), padded);
});

test("Bernoulli draws a 1 with the given probability", async () => {
  const model = await modelFrom("g (float[4] x) => (int32[4] y) { y = Bernoulli<dtype = 6>(x) }", { opset: 15 });
  await model.convertOpset({ version: 14 });
  expect([...(await runInOrt(model, { x: floats([4], [0, 1, 1, 0]) })).y!.data]).toEqual([0, 1, 1, 0]);
});

test("the first GroupNormalization has a scale for each group", async () => {
  const text = on("float[2] s = {2,3}, float[2] b = {-1,1}", "y = GroupNormalization<num_groups = 2>(x, s, b)");
  const [down, up] = [await modelFrom(text), await modelFrom(text)];
  await down.convertOpset({ version: 17 });
  await up.convertOpset({ version: 21 });
  expectSameResults(await runInOrt(down, feedsFor(text)), await runInOrt(up, feedsFor(text)));
});

test("a kernel that ONNX Runtime lacks in the target is warned of", async () => {
  const model = await modelFrom(on("", "[noise] y = RandomNormalLike(x)"));
  expect((await model.convertOpset({ version: 21 })).warnings).toEqual([]);
  expect((await model.convertOpset({ version: 22 })).warnings).toEqual([expect.stringContaining("'noise'")]);
});

const calling = (
  opset: number,
  calls: string,
  definition: string,
) => `<ir_version: 9, opset_import: ["": ${opset}, "l": 1]>
  g (float[4] x) => (float[4] y) <float top = {0.5}> { ${calls} } <domain: "l", opset_import: ["": ${opset}]> ${definition}`;
const twice = (type: number) => `a = l.F(x) c = Cast<to = ${type}>(a) d = l.F(c) y = Cast<to = 1>(d)`;

// prettier-ignore
test.each([
  ["two types", calling(10, twice(10), "F (p) => (q) { q = Clip<min = 0.0, max = 0.5>(p) }"), 15],
  ["a number from the caller", calling(10, "a = l.F<low = 0.25>(x) y = l.F(a)", "F <low: float = 0.5> (p) => (q) { q = Clip<min: float = @low>(p) }"), 13],
  ["a definition in two types", calling(18, twice(10), "F (p) => (q) { q = Mish(p) }"), 13],
])("a function with %s is converted", async (name, text, version) => {
  const model = await modelFrom(text);
  await expectEditKeepsResults(model, { x: floats([4]) }, () => model.convertOpset({ version }));
  await check(name, model);
});

// prettier-ignore
test.each([
  [calling(10, twice(10), "F (p) => (q) { q = Clip<min = 0.0>(p) }"), 13, "no single known type"],
  [calling(14, twice(6), "F (p) => (q) { q = Relu(p) }"), 13, "cannot be of type int32"],
  [calling(13, "a = l.F(x, top) y = l.F(a)", "F (p, high) => (q) { q = Clip(p, , high) }"), 10, "a call leaves out its input 'high'"],
  [calling(19, 'y = l.F<how = "wrap">(x)', "F <how> (p) => (q) { k = Constant<value_ints = [1,-1]>() q = Pad<mode: string = @how>(p, k) }"), 18, "'wrap'"],
])("what suits only some calls of a function is refused (%#)", async (text, version, reason) => {
  await expect((await modelFrom(text)).convertOpset({ version })).rejects.toThrow(reason);
});

test.each([
  ["Expm1", Math.expm1],
  ["Log1p", Math.log1p],
])("%s keeps its precision near 0, also once simplified", async (operator, exact) => {
  const values = [1e-40, -1e-20, 1e-8, -3e-7, 1e-5, -1e-3, 0.02, -0.7, -1, -2, 30, 1e9, Infinity, -Infinity, NaN];
  const text = `g (float[${values.length}] x) => (float[${values.length}] y) { y = ${operator}(x) }`;
  const model = await modelFrom(text, { opset: 29, ir: 14 });
  for (const edit of [() => model.convertOpset({ version: 13 }), () => model.simplify()]) {
    await edit();
    const { y } = await runInOrt(model, { x: floats([values.length], values) });
    const wrong = values.filter((value, index) => {
      const [got, wanted] = [y!.data[index] as number, Math.fround(exact(Math.fround(value)))];
      return !Object.is(got, wanted) && !(Math.abs(got / wanted - 1) < 1e-6);
    });
    expect(wrong).toEqual([]);
  }
});
