import type { Model } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { expectEditKeepsResults, expectSameResults, floats, python, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { checkerQueue, feedsFor, operatorsOf } from "../support/rewrites.js";

const check = checkerQueue();

const list = (name: string, ...values: (number | string)[]) => `int64[${values.length}] ${name} = {${values.join()}}`;
const scalar = (name: string, value: number) => `float ${name} = {${value}}`;
const norm = (channels: number) =>
  `${weight("s", [channels], 2)}, ${weight("b", [channels], 3)}, ${weight("m", [channels], 4)},
   float[${channels}] v = {${Array.from({ length: channels }, (_, index) => index + 1).join()}}`;
const graph = (inputs: string, outputs: string, constants: string, nodes: string) =>
  `g (${inputs}) => (${outputs}) ${constants && `<${constants}>`} { ${nodes} }`;
const image = (constants: string, nodes: string) => graph("float[N,4,5,5] x", "float[?,?,?,?] y", constants, nodes);
const matrix = (constants: string, nodes: string) => graph("float[N,6] x", "float[?,?] y", constants, nodes);
const layerNorm = (axis: number, affine = `${weight("s", [6])}, ${weight("b", [6], 2)}`) =>
  matrix(
    `${scalar("two", 2)}, ${scalar("e", 0.001)}, ${affine}`,
    `m = ReduceMean<axes = [${axis}]>(x) d = Sub(x, m) p = Pow(d, two) v = ReduceMean<axes = [${axis}]>(p) a = Add(v, e)
     r = Sqrt(a) n = Div(d, r) t = Mul(n, s) y = Add(b, t)`,
  );
const gelu = (root: number) =>
  matrix(
    `${scalar("r", root)}, ${scalar("one", 1)}, ${scalar("half", 0.5)}`,
    "d = Div(x, r) e = Erf(d) a = Add(e, one) m = Mul(x, a) y = Mul(m, half)",
  );
const hardSwish = matrix(
  `${scalar("zero", 0)}, ${scalar("three", 3)}, ${scalar("six", 6)}`,
  "a = Add(x, three) c = Clip(a, zero, six) m = Mul(x, c) y = Div(m, six)",
);

// Windows of one axis of x, as PyTorch's `unfold` cuts and stacks them.
const unfolded = (shape: string, starts: number[], length: number, axis: number, perm: string) =>
  graph(
    `float[${shape}] x`,
    "float[?,?,?,?] y",
    [list("k", axis), ...starts.flatMap((start, i) => [list(`b${i}`, start), list(`e${i}`, start + length)])].join(),
    `${starts.map((_, i) => `s${i} = Slice(x, b${i}, e${i}, k) t${i} = Transpose<perm = [${perm}]>(s${i}) u${i} = Unsqueeze(t${i}, k)`).join(" ")}
     y = Concat<axis = ${axis}>(${starts.map((_, i) => `u${i}`).join()})`,
  );
const withFunction = (main: string, body: string) =>
  `<ir_version: 9, opset_import: ["": 18, "local": 1]> ${main} <domain: "local", opset_import: ["": 18]> ${body}`;
const pooledSize = graph(
  "float[1,1,5] x",
  "int64[3] y",
  "",
  "p = MaxPool<kernel_shape = [2], strides = [2], pads = [1,1], ceil_mode = 1>(x) y = Shape(p)",
);

// Name, model, the operators that must be left, and the opset if it matters.
// prettier-ignore
const cases: [string, string, string, number?][] = [
  ["constant arithmetic", matrix(`${weight("a", [6])}, ${scalar("b", 3)}`, "c = Div(a, b) d = Sqrt(b) e = Mul(c, d) y = Add(x, e)"), "Add"],
  ["a large weight, transposed and cut", graph("float[N,80] x", "float[?,?] y", `${weight("w", [120, 80])}, ${list("z", 0)}, ${list("h", 60)}, ${list("e", 120)}, ${list("a", 1)}`,
    "t = Transpose(w) l = Slice(t, z, h, a) r = Slice(t, h, e, a) n = Neg(r) c = Concat<axis = 1>(n, l) y = MatMul(x, c)"), "MatMul"],
  ["a long chain on a large weight", graph("float[5000] x", "float[?] y", weight("w0", [5000]),
    `${Array.from({ length: 60 }, (_, i) => `w${i + 1} = Max(w${i}, w${i})`).join(" ")} y = Add(x, w60)`), "Add"],
  ["an output that is constant", graph("float[N,6] x", "int64[1] y", "", "y = Shape<start = 1>(x)"), ""],
  ["no fold that balloons", graph("float[N,1] x", "float[?,?] y", `${weight("w", [1, 4])}, ${list("r", 1, 50000)}`, "t = Tile(w, r) y = Mul(x, t)"), "Mul Tile"],
  ["no fold of quantized weights", matrix(`int8[6] q = {1,2,3,4,5,6}, ${scalar("s", 0.5)}`, "w = DequantizeLinear(q, s) y = Add(x, w)"), "Add DequantizeLinear"],
  ["identities", matrix(`${scalar("one", 1)}, ${scalar("zero", 0)}, ${list("p", 0, 0, 0, 0)}`,
    "a = Identity(x) b = Dropout(a) c = Mul(one, b) d = Sub(c, zero) e = Pad(d, p) f = Cast<to = 1>(e) g = Relu(f) y = Identity(g)"), "Relu"],
  ["an input that is the output", matrix(scalar("one", 1), "y = Mul(x, one)"), "Identity"],
  ["no removal of a neutral operand that broadcasts", graph("float[N,1] x", "float[?,?] y", "float[3] z = {0,0,0}", "y = Add(x, z)"), "Add"],
  ["no removal of 0 - x", matrix(scalar("zero", 0), "y = Sub(zero, x)"), "Sub"],
  ["no removal of a Slice that may cut a dynamic axis", graph("float[S] x", "float[?] y", `${list("z", 0)}, ${list("e", 3)}`, "y = Slice(x, z, e)"), "Slice"],
  ["common subexpressions", matrix("", "a = Relu(x) b = Relu(x) c = Add(a, x) d = Add(x, b) y = Mul(c, d)"), "Add Mul Relu"],
  ["twins that are both outputs", graph("float[3] x", "float[3] y, float[3] z", "", "y = Exp(x) z = Exp(x)"), "Exp Identity"],
  ["no merging across attributes", matrix("", "a = LeakyRelu<alpha = 0.1>(x) b = LeakyRelu<alpha = 0.2>(x) y = Add(a, b)"), "Add LeakyRelu LeakyRelu"],
  ["a Reshape target known in part", graph("float[N,S,6] x", "float[?,?,?,?] y", list("t", 2, 3), "s = Shape<end = 2>(x) c = Concat<axis = 0>(s, t) y = Reshape(x, c)"), "Reshape"],
  ["a Reshape that merges dynamic axes", graph("float[N,S,6] x", "float[?,?] y", list("t", 6),
    "n = Shape<end = 1>(x) s = Shape<start = 1, end = 2>(x) m = Mul(n, s) c = Concat<axis = 0>(m, t) y = Reshape(x, c)"), "Reshape"],
  ["a Reshape that swaps dynamic axes", graph("float[N,S] x", "float[?,?] y", `int64 i = {0}, int64 j = {1}, ${list("z", 0)}`,
    "s = Shape(x) a = Gather(s, i) b = Gather(s, j) u = Unsqueeze(a, z) v = Unsqueeze(b, z) c = Concat<axis = 0>(v, u) y = Reshape(x, c)"), "Gather Reshape Shape"],
  ["an If on a known size", matrix(list("six", 6), `s = Shape<start = 1>(x) c = Equal(s, six) y = If(c) <
    then_branch = t () => (float[?,?] a) <float k = {2}> { h = Mul(x, k) a = Relu(h) }, else_branch = e () => (float[?,?] a) { h = Neg(x) a = Abs(h) }>`), "Mul Relu"],
  ["the branches of an If that stays", graph("float[3] x, bool c", "float[3] y", scalar("k", 2), `r = Relu(x) y = If(c) <
    then_branch = t () => (float[3] a) { a = Relu(x) }, else_branch = e () => (float[3] b) { h = Neg(k) b = Mul(r, h) }>`), "Identity If Mul Relu"],
  ["a sequence", matrix("int64 two = {2}, int64 i = {0}, int64 j = {-1}", "s = SplitToSequence<axis = 1>(x, two) a = SequenceAt(s, i) b = SequenceAt(s, j) y = Sub(a, b)"), "Slice Slice Sub"],
  ["casts that lose nothing", matrix("", "a = Cast<to = 11>(x) b = Cast<to = 1>(a) y = Relu(b)"), "Relu"],
  ["no removal of a cast that rounds", matrix("", "a = Cast<to = 6>(x) y = Cast<to = 1>(a)"), "Cast Cast"],
  ["reshapes", image(`${list("a", 0, -1)}, ${list("b", 0, 2, 10, 5)}`, "r = Reshape(x, a) s = Relu(r) y = Reshape(s, b)"), "Relu Reshape"],
  ["a Reshape whose 0 copies from the one before", graph("float[2,3,4] x", "float[?,?,?] y", `${list("a", 6, 4)}, ${list("b", 0, 2, 2)}`, "r = Reshape(x, a) y = Reshape(r, b)"), "Reshape"],
  ["unsqueezes", graph("float[N,S] x", "float[?,?,?,?] y", `${list("a", 1)}, ${list("b", 0)}`, "u = Unsqueeze(x, a) y = Unsqueeze(u, b)"), "Unsqueeze"],
  ["squeezes, with attributes", graph("float[1,N,1,S] x", "float[?,?] y", "", "u = Squeeze<axes = [0]>(x) y = Squeeze<axes = [1]>(u)"), "Squeeze", 11],
  ["a reduction and its Unsqueeze", matrix(list("a", -1), "r = ReduceSum<keepdims = 0>(x, a) y = Unsqueeze(r, a)"), "ReduceSum"],
  ["transposes that merge", image("", "t = Transpose<perm = [0,2,3,1]>(x) y = Transpose<perm = [1,0,3,2]>(t)"), "Transpose"],
  ["transposes around a bias", image(weight("b", [4]), "t = Transpose<perm = [0,2,3,1]>(x) a = Add(b, t) r = Relu(a) y = Transpose<perm = [0,3,1,2]>(r)"), "Add Relu"],
  ["slices of slices", graph("float[N,S] x", "float[?,?] y", `${list("one", 1)}, ${list("four", 4)}, ${list("end", 99)}`, "s = Slice(x, one, four, one) y = Slice(s, one, end, one)"), "Slice"],
  ["slices that tile an axis", graph("float[N,6] x", "float[?,?] y, float[?,?] z", `${list("a", 0)}, ${list("b", 2)}, ${list("c", 9)}, ${list("k", -1)}`, "z = Slice(x, b, c, k) y = Slice(x, a, b, k)"), "Split"],
  ["nested concats", matrix("", "r = Relu(x) c = Concat<axis = -1>(x, r) y = Concat<axis = 1>(r, c)"), "Concat Relu"],
  ["a needless Expand", matrix(weight("w", [6]), "s = Shape(x) e = Expand(w, s) y = Add(x, e)"), "Add"],
  ["an Expand before a product", graph("float[N,3,6] x, float[1,6,2] w", "float[?,?,?] y", list("tail", 6, 2),
    "n = Shape<end = 1>(x) s = Concat<axis = 0>(n, tail) e = Expand(w, s) y = MatMul(x, e)"), "MatMul"],
  ["Gelu", gelu(1.4142135), "Gelu", 20],
  ["no Gelu before its opset", gelu(1.4142135), "Add Div Erf Mul Mul", 19],
  ["no Gelu with another constant", gelu(1.42), "Add Div Erf Mul Mul", 20],
  ["Gelu with tanh", matrix(`${scalar("half", 0.5)}, ${scalar("three", 3)}, ${scalar("k", 0.044715)}, ${scalar("r", 0.7978846)}, ${scalar("one", 1)}`,
    "h = Mul(x, half) p = Pow(x, three) q = Mul(p, k) s = Add(x, q) u = Mul(s, r) t = Tanh(u) a = Add(t, one) y = Mul(h, a)"), "Gelu", 20],
  ["HardSwish", hardSwish, "HardSwish"],
  ["HardSigmoid before opset 14", hardSwish, "HardSigmoid Mul", 13],
  ["LayerNormalization", layerNorm(-1), "LayerNormalization", 17],
  ["the ones and zeros of a normalization that runtimes fuse", layerNorm(-1, "float[6] s = {1,1,1,1,1,1}, float[6] b = {0,0,0,0,0,0}"),
    "Add Add Div Mul Pow ReduceMean ReduceMean Sqrt Sub", 16],
  ["no LayerNormalization over the first axis", layerNorm(0), "Add Add Div Mul Pow ReduceMean ReduceMean Sqrt Sub", 17],
  ...["Conv", "ConvTranspose"].flatMap((conv): [string, string, string][] => [
    [`a grouped ${conv} with all around it`, image(`${weight("w", conv === "Conv" ? [6, 2, 3, 3] : [4, 3, 3, 3])}, ${norm(6)}, ${weight("k", [6, 1, 1], 5)}, ${weight("i", [1, 4, 1, 1], 6)}, ${list("p", 0, 0, 1, 0, 0, 0, 0, 1)}`,
      `h = Mul(x, i) a = Pad(h, p) c = ${conv}<group = 2, pads = [2,1,0,2], strides = [2,2]>(a, w) n = BatchNormalization(c, s, b, m, v) u = Mul(k, n) y = Sub(k, u)`), conv],
  ]),
  ["no fusion along the width", image(`${weight("w", [5, 4, 1, 1])}, ${weight("k", [5], 2)}`, "c = Conv(x, w) y = Mul(c, k)"), "Conv Mul"],
  ["no fusion of a Pad of ones", image(`${weight("w", [5, 4, 3, 3])}, ${list("p", 0, 0, 1, 1, 0, 0, 1, 1)}, ${scalar("one", 1)}`, "a = Pad(x, p, one) y = Conv(a, w)"), "Conv Pad"],
  ["no fusion into a Conv that is read twice", image(`${weight("w", [4, 4, 1, 1])}, ${norm(4)}`, "c = Conv(x, w) n = BatchNormalization(c, s, b, m, v) y = Add(c, n)"), "Add BatchNormalization Conv"],
  ["a weight that two Convs share", image(`${weight("w", [4, 4, 1, 1])}, ${norm(4)}`, "c = Conv(x, w) n = BatchNormalization(c, s, b, m, v) y = Conv(n, w)"), "Conv Conv"],
  ["MatMul, Add and BatchNormalization", matrix(`${weight("w", [6, 3])}, ${weight("k", [3], 7)}, ${norm(3)}`, "p = MatMul(x, w) a = Add(k, p) y = BatchNormalization(a, s, b, m, v)"), "Gemm"],
  ["a transposed and scaled Gemm", graph("float[6,N] x", "float[?,?] y", `${weight("w", [3, 6])}, ${weight("c", [1, 3], 2)}, ${weight("k", [3], 3)}`,
    "t = Transpose(x) p = Gemm<transB = 1, alpha = 2.0, beta = 0.5>(t, w, c) y = Mul(p, k)"), "Gemm"],
  ["no Gemm of rank 3", graph("float[N,S,6] x", "float[?,?,?] y", `${weight("w", [6, 3])}, ${weight("k", [3])}`, "p = MatMul(x, w) y = Add(p, k)"), "Add MatMul"],
  ["a Gemm between Reshapes", graph("float[N,S,6] x", "float[?,?,?] y", `${weight("w", [6, 6])}, ${weight("k", [6])}, ${list("m", -1, 6)}`,
    "s = Shape(x) f = Reshape(x, m) p = Gemm(f, w, k) y = Reshape(p, s)"), "Add MatMul"],
  ["a Transpose between Reshapes", graph("float[2,3,4,5] x", "float[?,?,?,?] y", `${list("a", -1, 4, 5)}, ${list("b", 2, 3, 5, 4)}`,
    "m = Reshape(x, a) t = Transpose<perm = [0,2,1]>(m) y = Reshape(t, b)"), "Transpose"],
  ["the logarithm of 0, cast and masked", graph("float[2] x", "float[?] y", `float[2] k = {0,9}, bool[2] c = {1,0}, ${list("z", 0)}`,
    "l = Log(k) i = Cast<to = 7>(l) w = Where(c, z, i) f = Cast<to = 1>(w) y = Add(x, f)"), "Add"],
  ["scalar factors", matrix(`${scalar("a", 3)}, ${scalar("b", 4)}`, "m = Mul(a, x) y = Div(m, b)"), "Mul"],
  ["a division and a power of two", matrix(`${scalar("a", 3)}, ${scalar("b", 4)}`, "m = Div(x, a) y = Mul(m, b)"), "Div"],
  ["no regrouping of a ratio", graph("float[27] x", "float[?] y", `${scalar("a", 7)}, ${scalar("b", 3)}, ${scalar("k", 27)}`, "n = Max(x, k) m = Mul(n, a) d = Div(m, b) y = Floor(d)"), "Div Floor Max Mul"],
  ["no regrouping of a ratio of integers", graph("float[N] x", "int64[1] y", "int64 a = {7}, int64 b = {3}", "n = Shape(x) m = Div(n, b) y = Mul(m, a)"), "Div Mul Shape"],
  ["sums of integers", graph("float[N] x", "int64[?] y", "int64 a = {7}, int64 b = {4}", "n = Cast<to = 7>(x) m = Sub(n, a) y = Add(b, m)"), "Cast Sub"],
  ["no division of weights before a Floor", graph("float[1,1] x", "float[?,?] y", `float[1,1] w = {7}, ${scalar("b", 3)}, ${scalar("k", 27)}`, "n = Max(x, k) m = MatMul(n, w) d = Div(m, b) y = Floor(d)"), "Div Floor MatMul Max"],
  ["no fusion of the half of a Gelu that runtimes fuse", image(`${weight("w", [4, 4, 1, 1])}, ${scalar("r", 1.4142135)}, ${scalar("one", 1)}, ${scalar("half", 0.5)}`,
    "d = Div(x, r) e = Erf(d) a = Add(e, one) m = Mul(x, a) g = Mul(m, half) y = Conv(g, w)"), "Add Conv Div Erf Mul Mul"],
  ["int32 indices", matrix(weight("w", [3]), "i = Cast<to = 6>(x) l = Cast<to = 7>(i) y = Gather(w, l)"), "Cast Gather"],
  ["overlapping windows", unfolded("N,3,9", [0, 2, 4], 5, 2, "0,1,2"), "Gather"],
  ["windows that tile a middle axis", unfolded("N,6,3", [0, 2, 4], 2, 1, "0,2,1"), "Gather Transpose"],
  ["windows beside an axis of one", unfolded("2,7,1", [4, 0, 1], 3, 1, "0,2,1"), "Gather Transpose"],
  ["windows of one element", unfolded("N,7,3", [0, 3, 6], 1, 1, "0,2,1"), "Gather Transpose"],
  ["no Gather for windows of a dynamic axis", unfolded("N,3,S", [0, 1, 2], 2, 2, "0,1,2"), "Concat Slice Slice Slice Unsqueeze Unsqueeze Unsqueeze"],
  ["a Pad of named axes", image(`${weight("w", [5, 4, 3, 3])}, ${list("p", 1, 2)}, ${list("a", -1)}`, "q = Pad(x, p, , a) y = Conv(q, w)"), "Conv"],
  ["transposes around Mish", image("", "t = Transpose<perm = [0,2,3,1]>(x) r = Mish(t) y = Transpose<perm = [0,3,1,2]>(r)"), "Mish"],
  ["no Transpose across scales for each channel", image("float[4] s = {0.1,0.2,0.3,0.4}, uint8[4] z = {9,9,9,9}",
    "t = Transpose<perm = [0,2,3,1]>(x) q = QuantizeLinear<axis = 3>(t, s, z) d = DequantizeLinear<axis = 3>(q, s, z) y = Transpose<perm = [0,3,1,2]>(d)"), "DequantizeLinear QuantizeLinear Transpose Transpose"],
  ["a function that is called with two types", withFunction(graph("float[4] x", "float[4] y, float[4] z", "", "i = Cast<to = 6>(x) y = local.F(i) z = local.F(x)"),
    "F (a) => (b) { c = Cast<to = 7>(a) b = Cast<to = 1>(c) }"), "Cast Cast Cast local.F local.F"],
  ["an attribute that a function's callers give", withFunction(graph("float[2,2] x", "float[2,2] y, float[2,2] z", "", "y = local.F<p = [0,1]>(x) z = local.F<p = [1,0]>(x)"),
    "F <p> (a) => (b) { t = Transpose<perm: ints = @p>(a) b = Gemm(t, a) }"), "Gemm Transpose local.F local.F"],
  ["a Loop whose state outgrows its declaration", graph("float[1] x", "int64[?] y", "int64 n = {3}", `r, all = Loop(n, , x) <body = b (int64 i, bool c, float[1] s) => (bool d, float[?] t, int64 k) {
    d = Identity(c) t = Concat<axis = 0>(s, s) k = Size(s) }> last = Shape(r) y = Concat<axis = 0>(all, last)`), "Concat Concat Identity Loop Shape Size"],
  ["a last window that would start in the padding", pooledSize, "", 22],
  ["a wrong declaration that a computed shape hid", graph("float[2,6] x", "float[3,4] y", `${list("a", 2, 3)}, ${list("two", 2, 1)}`, "t = Mul(a, two) y = Reshape(x, t)"), "Reshape"],
  ["no regrouping of sums that round", matrix(scalar("big", 12582912), "m = Add(x, big) y = Sub(m, big)"), "Add Sub"],
];

test.each(cases.map(([name, text, left, opset = 18]) => ({ name, text, left, opset })))(
  "simplify: $name",
  async ({ name, text, left, opset }) => {
    const model = await modelFrom(text, { opset });
    await expectEditKeepsResults(model, feedsFor(text), () => model.simplify());
    expect(await operatorsOf(model)).toBe(left);
    await check(name, model);
    const again = await model.simplify();
    expect(again.passes.filter(({ rewrites }) => rewrites > 0)).toEqual([]);
  },
);

test("dynamic dimensions stay dynamic, whatever the recorded shapes say", async () => {
  const text = `g (float[N,6] x) => (float[?,?,?] y) <${list("t", 2, 3)}, float[1,6] r> {
    r = Relu(x) s = Shape<end = 1>(r) c = Concat<axis = 0>(s, t) y = Reshape(r, c) }`;
  const model = await modelFrom(text);
  await model.simplify();
  expect((await runInOrt(model, { x: floats([7, 6]) })).y!.dims).toEqual([7, 2, 3]);
});

test("an empty cache of keys still passes a Reshape", async () => {
  const model = await modelFrom(`g (float[N,P,H,4] x) => (float[?,?,?] y) <${list("four", 4)}> {
    lead = Shape<end = 2>(x) h = Shape<start = 2, end = 3>(x) m = Mul(h, four) c = Concat<axis = 0>(lead, m) y = Reshape(x, c) }`);
  await expectEditKeepsResults(model, { x: floats([3, 0, 2, 4]) }, () => model.simplify());
});

// `d` is N-3, which is -1 here.
test.each([
  ["Range", "r = Range(zero, d, one) s = Size(r) y = Mul(s, s)"],
  ["Div", "a = Div(d, two) f = Add(n, one) h = Div(f, two) b = Sub(h, two) y = Sub(a, b)"],
  ["Mod", "a = Mod<fmod = 1>(d, two) b = Mod(d, two) y = Sub(a, b)"],
  ["Min", "m = Min(d, zero) l = Less(m, zero) y = Cast<to = 7>(l)"],
  ["Reshape", "t = Unsqueeze(d, axes) r = Reshape(x, t) s = Size(r) y = Sub(s, d)"],
])("a size minus 3 may be negative in %s", async (_, nodes) => {
  const constants = `int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 three = {3}, ${list("axes", 0)}`;
  const start = "shape = Shape(x) n = Gather(shape, zero) d = Sub(n, three)";
  const model = await modelFrom(graph("float[N] x", "int64 y", constants, `${start} ${nodes}`));
  await expectEditKeepsResults(model, { x: floats([2]) }, () => model.simplify());
});

test("a size that a convolution has cut still counts as one", async () => {
  const constants = `${weight("w", [4, 1, 4])}, ${list("two", 2)}`;
  const nodes = `c = Conv(x, w) s = Shape<start = 2>(c) d = Mul(s, two) t = Concat<axis = 0>(two, d) r = Reshape(c, t)
    l = Shape<start = 1>(r) y = Sub(l, d)`;
  const model = await modelFrom(graph("float[1,1,L] x", "int64[1] y", constants, nodes));
  await expectEditKeepsResults(model, { x: floats([1, 1, 6]) }, () => model.simplify());
  expect(await operatorsOf(model)).toBe("");
});

test("random operators are neither folded nor merged", async () => {
  const nodes = "a = RandomUniformLike(w) b = RandomUniformLike(w) c = Dropout(a, half, yes) y = Sum(x, b, c)";
  const model = await modelFrom(matrix(`${weight("w", [6])}, ${scalar("half", 0.5)}, bool yes = {1}`, nodes));
  await model.simplify();
  expect(await operatorsOf(model)).toBe("Dropout RandomUniformLike RandomUniformLike Sum");
});

test("passes run or are skipped singly", async () => {
  const model = await modelFrom(matrix(scalar("k", 2), "n = Neg(k) a = Identity(x) y = Mul(a, n)"));
  await model.simplify({ passes: ["fold"] });
  expect(await operatorsOf(model)).toBe("Identity Mul");
  await model.undo();
  const { text, nodes } = await model.simplify({ skip: ["fold"] });
  expect(nodes).toEqual({ before: 3, after: 2 });
  expect(text).toMatch(/^Identity +1 +0 +-1$/m);
  await expect(model.apply({ version: 1, steps: [{ op: "simplify", skip: ["folt"] }] })).rejects.toThrow("fold");
});

test("dequantize and maxGrowth allow what is otherwise kept", async () => {
  const text = graph(
    "float[N,1] x",
    "float[?,?] y",
    `int8[1,2] q = {1,2}, ${scalar("s", 0.5)}, ${list("r", 1, 20000)}`,
    "w = DequantizeLinear(q, s) t = Tile(w, r) y = Mul(x, t)",
  );
  const model = await modelFrom(text);
  const expected = await runInOrt(model, feedsFor(text));
  await model.simplify({ dequantize: true, maxGrowth: 200_000 });
  expect(await operatorsOf(model)).toBe("Mul");
  expectSameResults(await runInOrt(model, feedsFor(text)), expected);
});

test("16-bit levels with a float16 scale keep their values", async () => {
  const constants = "uint16[2] q = {65535, 2049}, uint16 z = {2048}, float k = {0.125}";
  const nodes = "s = Cast<to = 10>(k) w = DequantizeLinear(q, s, z) f = Cast<to = 1>(w) y = Add(x, f)";
  const model = await modelFrom(graph("float[2] x", "float[2] y", constants, nodes), { opset: 21, ir: 10 });
  await expectEditKeepsResults(model, { x: floats([2]) }, () => model.simplify({ dequantize: true }));
});

test("an IR 3 model stays valid", async () => {
  const text = `g (float[N,6] x, float[3,6] w) => (float[N,3] y) <${weight("w", [3, 6])}> { t = Transpose(w) y = MatMul(x, t) }`;
  const model = await modelFrom(text, { opset: 8, ir: 3 });
  await expectEditKeepsResults(model, { x: floats([2, 6]) }, () => model.simplify());
  expect(await operatorsOf(model)).toBe("MatMul");
  await check("IR 3", model);
});

test("nodes that ONNX does not define stay as they are", async () => {
  const nodes =
    "a = Div(k, z) b = Gather(k, k) c = Reshape(k, k) d = Transpose<perm = [4]>(k) y = Concat<axis = 9>(a, b, c, d)";
  const model = await modelFrom(graph("float[1] x", "int64[?] y", `${list("k", 7)}, ${list("z", 0)}`, nodes));
  await model.simplify({ passes: ["fold"] });
  expect(await operatorsOf(model)).toBe("Concat Div Gather Reshape Transpose");
});

test("a pool that rounds up keeps the size that the runtime gives it before opset 22", async () => {
  const model = await modelFrom(pooledSize, { opset: 19 });
  await expectEditKeepsResults(model, feedsFor(pooledSize), () => model.simplify());
});

test("a Slice backwards to the largest int32 keeps its length", async () => {
  const constants = `${list("a", -1)}, ${list("e", 2147483647)}, ${list("z", 0)}`;
  const text = graph("float[3] x", "float[?] y", constants, "r = Slice(x, a, e, z, a) y = Concat<axis = 0>(x, r)");
  const model = await modelFrom(text);
  await expectEditKeepsResults(model, feedsFor(text), () => model.simplify());
});

test("a Gemm of opset 29 has data of any rank", async () => {
  const constants = `${weight("w", [3, 3])}, ${weight("k", [3], 2)}, ${norm(3)}`;
  const left = async (nodes: string) => {
    const model = await modelFrom(graph("float[3,3,3] x", "float[?,?,?] y", constants, nodes), { opset: 29, ir: 14 });
    const before = Buffer.from(await model.toBytes()).toString("base64");
    await model.simplify();
    const judge = `import base64; from onnx.reference import ReferenceEvaluator as E
x = np.random.default_rng(0).normal(size=[3, 3, 3]).astype("f")
a, b = (E(m).run(None, {"x": x})[0] for m in (base64.b64decode("${before}"), sys.stdin.buffer.read()))
print(np.allclose(a, b, atol=1e-4))`;
    expect(python(judge, { input: await model.toBytes() }).trim()).toBe("True");
    return operatorsOf(model);
  };
  expect(await left("t = Transpose(x) p = Gemm(t, w) y = BatchNormalization(p, s, b, m, v)")).toBe(
    "BatchNormalization Gemm Transpose",
  );
  expect(await left("t = Transpose<perm = [0,2,1]>(x) p = Gemm(t, w) y = Mul(p, k)")).toBe("Gemm");
});

test("nodes of an opset that is newer than their rows stay", async () => {
  const nodes = "a = Identity(x) n = Neg(k) b = Mul(a, one) c = Add(b, n) d = Add(b, n) y = Sub(c, d)";
  const model = await modelFrom(matrix(`${scalar("one", 1)}, ${scalar("k", 2)}`, nodes), { opset: 99 });
  const { passes } = await model.simplify();
  expect(passes.filter(({ rewrites }) => rewrites > 0)).toEqual([]);
});

test("an output's made-up symbols become the inputs' where they are equal", async () => {
  const model = await modelFrom(
    graph("float[N,S] x", "float[a,b] y, float[c,d] z", "", "y = Transpose(x) z = Concat<axis = 1>(x, x)"),
  );
  await model.simplify();
  expect((await model.info()).outputs.map(({ shape }) => shape)).toEqual([
    ["S", "N"],
    ["N", "d"],
  ]);
});

describe("initializers that are inputs too", () => {
  const listing = (inputs: string) =>
    modelFrom(
      graph(
        `float[2] x, ${inputs}`,
        "float[2] y",
        `${scalar("k", 1)}, ${scalar("a", 1)}, ${scalar("b", 3)}`,
        "m = Mul(x, k) n = Neg(b) p = Add(m, a) y = Max(p, n)",
      ),
    );
  // ONNX Runtime's JavaScript API cannot override an initializer.
  const withK = async (model: Model): Promise<unknown> => {
    const code = `import onnxruntime as ort
print(ort.InferenceSession(sys.stdin.buffer.read()).run(None, {"x": np.array([1, 2], "f"), "k": np.array(5, "f")})[0].tolist())`;
    return JSON.parse(python(code, { input: await model.toBytes() }));
  };

  test("a default can still be overridden", async () => {
    const model = await listing("float k");
    expect((await model.dedupeInitializers()).changes).toEqual([]);
    expect((await model.simplify()).warnings).toEqual([]);
    expect(await operatorsOf(model)).toBe("Add Max Mul");
    expect(await withK(model)).toEqual([6, 11]);
  });

  test("listed weights are constants, with a warning, unless they are kept", async () => {
    const model = await listing("float k, float a, float b");
    expect((await model.simplify()).warnings[0]).toContain("'k'");
    expect(await operatorsOf(model)).toBe("Add Max");
    await model.undo();
    await model.simplify({ overridable: "keep" });
    expect(await withK(model)).toEqual([6, 11]);
    expect((await model.dedupeInitializers()).warnings[0]).toContain("'k', 'a'");
  });
});

test.each(["simplify", "dedupeInitializers"] as const)(
  "%s leaves a subgraph the constants that tell its shapes",
  async (op) => {
    const model = await modelFrom(
      graph(
        "float[1,1,2] x, bool c, int64[3] sizes",
        "float[?,?,?] y, float[?,?,?] z",
        "float[0] none = {}",
        `z = Resize(x, none, none, sizes) y = If(c) <else_branch = e () => (float[?,?,?] b) { b = Neg(x) },
       then_branch = t () => (float[?,?,?] a) <float[0] empty = {}> { a = Resize<mode = "linear">(x, empty, empty, sizes) }>`,
      ),
      { opset: 11 },
    );
    await model[op]();
    await check(op, model);
  },
);

test("an Unsqueeze and a Transpose still take an empty batch", async () => {
  const model = await modelFrom(`g (float[N,T] x) => (float[N,1,T] y) <${list("first", 0)}> {
    u = Unsqueeze(x, first) y = Transpose<perm = [1,0,2]>(u) }`);
  await expectEditKeepsResults(model, { x: floats([0, 3]) }, () => model.simplify());
});
