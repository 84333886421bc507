// What float16 cannot hold stays in float32. Each model is wrong on a GPU if all of it is halved.
import { expect, test } from "vitest";
import { modelFrom, randomNumbers, weight } from "../support/models.js";
import { type Float16Case, realFloat16Errors } from "../support/real_float16.js";

const x = [0.5, -1, 2, 0, 0, 0];
const levels = Array(64 * 2).fill(120);

/** The text after the input `float[2,3] x`, further feeds, and the opset. */
const hazards: Record<string, [string, Record<string, number[]>?, number?]> = {
  "a mask through a Div": [
    `, bool[2,3] m) => (float[1,2,3] y) <float low = {-1e9}, float t = {8}, int64[1] a = {0}> {
      w = Where(m, x, low) d = Div(w, t) u = Unsqueeze(d, a) y = Softmax(u) }`,
    { m: [1, 0, 1, 0, 0, 0] },
  ],
  "a mask that float16 holds until it is scaled": [
    `) => (float[2,3] y) <float[3] low = {-3e4,-3e4,-3e4}, float k = {4}> {
      a = Add(x, low) s = Mul(a, k) t = Transpose(s) u = Transpose(t) y = Softmax(u) }`,
  ],
  "the fill of an old Pad": [
    `) => (float[3,3] y) { p = Pad<pads = [0,0,1,0], value = -1e9>(x) n = Identity(p) y = Softmax(n) }`,
    {},
    10,
  ],
  "the epsilon of a normalization": [
    `) => (float[2,3] y) <float e = {1e-12}> {
      n = ReduceL2<axes = [1]>(x) c = Clip(n, e) s = Shape(x) b = Expand(c, s) y = Div(x, b) }`,
  ],
  "small constants in a row": [
    `) => (float[2,3] y) <float a = {1e-4}, float b = {1e4}> {
      p = Mul(x, a) q = Mul(p, a) r = Relu(q) s = Mul(r, b) y = Mul(s, b) }`,
  ],
  "large constants in a row": [
    `) => (float[2,3] y) <float a = {300}> { p = Mul(x, a) q = Mul(p, a) r = Relu(q) s = Div(r, a) y = Div(s, a) }`,
  ],
  "a square written as a product": [
    `, float[2,3] big) => (float[2,3] y) { q = Mul(big, big) t = Add(q, x) m = ReduceMax<keepdims = 0>(t) y = Div(t, m) }`,
    { big: [400, 300, 20, 1, 2, 3] },
  ],
  "a variance as a difference of means": [
    `, float[2,3] v) => (float[2,3] y) <float third = {0.33333334}, int64[1] a = {1}> {
      s = ReduceSum(v, a) m = Mul(s, third) q = Mul(v, v) t = ReduceSum(q, a) n = Mul(t, third) mm = Mul(m, m)
      d = Sub(n, mm) r = Sqrt(d) y = Div(x, r) }`,
    { v: [30, 30.5, 30.5, 1, 2, 3] },
  ],
  "a square through a BatchNormalization": [
    `, float[2,3] big) => (float[2,3] y) <float[3] one = {1,1,1}> {
      q = Mul(big, big) n = BatchNormalization(q, one, one, one, one) y = Neg(n) }`,
    { big: [400, 300, 20, 1, 2, 3] },
  ],
  "positions cast like a float": [
    `, int64[3] p) => (float[2,3] y) { r = Relu(x) c = CastLike(p, r) a = Add(r, c) n = Neg(a) y = Sin(n) }`,
    { p: [2049, 70000, 5] },
  ],
  "a phase": [`) => (float[2,3] y) <float k = {1000.3}> { p = Mul(x, k) t = Neg(p) y = Sin(t) }`],
  "tiny probabilities before a logarithm": [
    `) => (float[3,2] y) <float k = {20}> { p = Mul(x, k) s = Softmax(p) t = Transpose(s) y = Log(t) }`,
  ],
  "a scatter that sums": [
    `, float[2,3] u) => (float[2,3] y) <int64[2,3] i = {0,0,0,0,0,0}, float k = {1e-3}> {
      t = ScatterElements<axis = 1, reduction = "add">(x, i, u) n = Neg(t) y = Mul(n, k) }`,
    { u: [6e4, 6e4, 6e4, 1, 1, 1] },
  ],
  "the sums of a quantized product": [
    `, float[1,64] v) => (float[1,2] y) <float ws = {0.01}, float[2] b = {1,2}, int8[64,2] w = {${levels}}> {
      q, s, z = DynamicQuantizeLinear(v) sums = MatMulInteger(q, w, z) f = Cast<to = 1>(sums) k = Mul(s, ws)
      p = Mul(f, k) y = Add(p, b) }`,
    { v: randomNumbers(64).map(Math.abs) },
  ],
  "a mask that a branch makes": [
    `, bool c) => (float[2,3] y) <float low = {-1e9}> { m = If(c) <
      then_branch = t () => (float[2,3] a) { a = Add(x, low) }, else_branch = e () => (float[2,3] b) { b = Relu(x) }>
      i = Identity(m) y = Softmax(i) }`,
    { c: [1] },
  ],
  "a loop that adds up": [
    `) => (float[2,3] y) <int64 n = {3000}, float step = {30}> { s = Loop(n, "", x) <
      body = b (int64 i, bool c, float[2,3] v) => (bool d, float[2,3] w) { d = Identity(c) w = Add(v, step) }>
      y = Neg(s) }`,
  ],
  "bits that are read as an integer": [`) => (int32[2,3] y) { r = Relu(x) y = BitCast<to = 6>(r) }`, {}, 26],
  "a result whose type follows an input's": [`) => (float[2,3] y) { r = Relu(x) e = EyeLike(r) y = Add(r, e) }`],
  "a Transpose on which ONNX Runtime crashes": [
    `, float[S,1,4] h, float[S,T] m, float[1,1,T] f) => (float[1,5,T] y) <float k = {0.5}> {
      r = Relu(m) t = Transpose<perm = [1,2,0]>(h) p = MatMul(t, r) a = Mul(f, k) y = Concat<axis = 1>(p, a) }`,
    { h: [1, 2, 3, 4], m: [2], f: [3] },
  ],
};

test("every kind of hazard is right with real rounding", async () => {
  const cases: Record<string, Float16Case> = {};
  for (const [name, [text, feeds, opset = 17]] of Object.entries(hazards)) {
    const halved = await modelFrom(`g (float[2,3] x${text}`, { opset, ir: opset > 17 ? 13 : 8 });
    cases[name] = { original: await halved.toBytes(), halved, feeds: { x, ...feeds } };
    await halved.convertToFloat16();
  }
  const errors = Object.entries(await realFloat16Errors(cases));
  expect(errors).toHaveLength(Object.keys(hazards).length);
  expect(errors.filter(([, error]) => error > 0.005)).toEqual([]);
});

test("measured ranges keep what the graph cannot show, and weights halve all the same", async () => {
  const text = `g (float[1,20] w, float[1,20] h) => (float[1,20] y) <${weight("m", [20, 20])}, float k = {1e-4}> {
    area = Mul(w, h) p = MatMul(area, m) s = Mul(p, k) y = Relu(s) }`;
  const [blind, measured] = [await modelFrom(text), await modelFrom(text)];
  const original = await blind.toBytes();
  await blind.convertToFloat16();
  const ranges = { area: [12e4, 12e4, 12e4], p: [-6e5, 6e5, 1], s: [-60, 60, 1e-4], y: [0, 60, 1e-4] };
  const { kept, converted, changes } = await measured.convertToFloat16({ ranges });
  expect(kept.map(({ output, reason }) => `${output} ${reason}`)).toEqual(
    ["area", "p", "s"].map((name) => `${name} measuredLarge`),
  );
  expect(converted).toBe(1);
  expect(changes.join()).toMatch(/3 nodes in float32 since the samples .* 'area'/);
  expect((await measured.info()).initializers).toContainEqual(
    expect.objectContaining({ dtype: "float16", shape: [20, 20] }),
  );
  const feeds = { w: Array(20).fill(400), h: Array(20).fill(300) };
  const errors = await realFloat16Errors({
    blind: { original, halved: blind, feeds },
    measured: { original, halved: measured, feeds },
  });
  expect(errors.blind).toBeGreaterThan(1);
  expect(errors.measured).toBeLessThan(0.005);
});

test("inputs and outputs become float16 on request, unless it cannot hold them", async () => {
  const halved = await modelFrom(`g (float[2,3] x, int64[1] n) => (float[2,3] y, float[2,3] s, float[2,3] masked)
    <float low = {-1e9}> { y = Relu(x) s = Softmax(y) masked = Add(x, low) }`);
  const original = await halved.toBytes();
  const { warnings } = await halved.convertToFloat16({ ioType: "float16" });
  const { inputs, outputs } = await halved.info();
  expect([...inputs, ...outputs].map(({ name, dtype }) => `${name} ${dtype}`).join()).toBe(
    "x float16,n int64,y float16,s float16,masked float32",
  );
  expect(warnings.join()).toContain("'masked'");
  const errors = await realFloat16Errors({ ports: { original, halved, feeds: { x, n: [1] } } });
  expect(errors.ports).toBeLessThan(0.005);
});

test("ONNX Runtime's own operators are converted", async () => {
  const halved = await modelFrom(`<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
    g (float[1,2,16] x) => (float[1,2,16] y) <${weight("w", [16, 48])}, ${weight("b", [48])}, ${weight("g", [16])}> {
    a = com.microsoft.Attention<num_heads = 2>(x, w, b) e = com.microsoft.BiasGelu(a, g)
    y = com.microsoft.SkipLayerNormalization(e, x, g) }`);
  const original = await halved.toBytes();
  const { converted, kept } = await halved.convertToFloat16();
  expect([converted, kept.map(({ opType }) => opType)]).toEqual([2, ["SkipLayerNormalization"]]);
  const errors = await realFloat16Errors({ fused: { original, halved, feeds: { x: randomNumbers(32) } } });
  expect(errors.fused).toBeLessThan(0.01);
});

test("a small default can still be overridden", async () => {
  const halved = await modelFrom(`g (float[2,3] x, float k) => (float[2,3] y) <float k = {2}> { y = Mul(x, k) }`);
  const original = await halved.toBytes();
  expect((await halved.convertToFloat16()).converted).toBe(1);
  expect(await realFloat16Errors({ fed: { original, halved, feeds: { x, k: [3] } } })).toEqual({ fed: 0 });
});
