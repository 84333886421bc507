import { describe, expect, test } from "vitest";
import { expectSameResults, type Feeds, floats, ort, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { checkerQueue, operatorsOf } from "../support/rewrites.js";

const check = checkerQueue();
const int64 = (shape: number[], values: number[]) => new ort.Tensor("int64", BigInt64Array.from(values, BigInt), shape);

const weights = `${weight("wq", [32, 32])}, ${weight("wk", [32, 32], 2)}, ${weight("wv", [32, 32], 3)}, ${weight("g", [32], 4)},
  int64[4] split = {0,0,4,8}, int64[3] merged = {0,0,32}, float root = {2.828}, float zero = {0}, int64[2] middle = {1,2}`;
const heads = (name: string, perm: string, from = "x") =>
  `${name}0 = MatMul(${from}, w${name}) ${name}1 = Reshape(${name}0, split) ${name} = Transpose<perm = [${perm}]>(${name}1)`;
const scores = (memory = "x") =>
  `${heads("q", "0,2,1,3")} ${heads("k", "0,2,3,1", memory)} ${heads("v", "0,2,1,3", memory)} raw = MatMul(q, k) s = Div(raw, root)`;
const mixed = "o = MatMul(p, v) t = Transpose<perm = [0,2,1,3]>(o) y = Reshape(t, merged)";

/** The second sequence is padded on the left, and the third is all padding. */
const masked = (length: number): Feeds => ({
  x: floats([3, length, 32]),
  memory: floats([3, length + 1, 32], undefined, 5),
  mask: int64(
    [3, length],
    Array.from({ length: 3 * length }, (_, at) => Number(at < 2 * length && (at < length || at > length))),
  ),
});

const encoder = (constants: string, body: string) => `g (float[B,S,32] x, int64[B,S] mask) => (float[B,S,32] y)
  <${weights}, ${constants}> { ${scores()} u = Unsqueeze(mask, middle) seen = Cast<to = 9>(u) ${body} ${mixed} }`;

const blocks: Record<string, string> = {
  "a mask of the lowest float": encoder(
    "float low = {-3.4028235e38}",
    "b = Where(seen, zero, low) a = Add(b, s) p = Softmax(a)",
  ),
  "a mask of minus infinity, with a guard": encoder(
    "float low = {-inf}",
    "b = Where(seen, zero, low) a = Add(s, b) w = Softmax(a) n = IsNaN(w) p = Where(n, zero, w)",
  ),
  "a mask that replaces scores, and a bias before a scale": encoder(
    `float low = {-1e30}, ${weight("bias", [4, 1, 1], 6)}`,
    "a = Add(s, bias) c = Mul(a, root) m = Where(seen, c, low) p = Softmax(m)",
  ),
  "a bias in another view of the scores": encoder(
    `int64[5] pairs = {0,2,2,4,4}, int64[4] back = {0,4,4,4}, ${weight("bias", [2, 1, 4, 4], 6)}`,
    "r = Reshape(s, pairs) a = Add(r, bias) m = Reshape(a, back) p = Softmax(m)",
  ).replaceAll("B,S", "B,4"),
  "cross-attention": `g (float[B,S,32] x, float[B,T,32] memory) => (float[B,S,32] y) <${weights}> {
    ${scores("memory")} p = Softmax(s) ${mixed} }`,
  "three axes": `g (float[B,S,32] x) => (float[B,S,32] y) <${weights}> {
    k = Transpose<perm = [0,2,1]>(x) raw = MatMul(x, k) s = Div(raw, root) p = Softmax(s) y = MatMul(p, x) }`,
};

const rotary = (
  name: string,
) => `${name}a, ${name}b = Split<axis = -1, num_outputs = 2>(${name}) ${name}n = Neg(${name}b)
  ${name}t = Concat<axis = -1>(${name}n, ${name}a) ${name}c = Mul(${name}, cos) ${name}s = Mul(${name}t, sin) ${name}r = Add(${name}c, ${name}s)`;
const repeated = (name: string, from: string) =>
  `${name}u = Unsqueeze(${from}, two) ${name}e = Expand(${name}u, twice) ${name}all = Reshape(${name}e, grouped)`;

/** A layer as Llama's: RMS normalization, rotary positions, two key heads for four query heads, and a cache. */
const decoder = `g (float[B,S,32] x, int64[B,T] mask, float[B,2,P,8] pastK, float[B,2,P,8] pastV) =>
    (float[B,S,32] z, float[B,2,T,8] presentK, float[B,2,T,8] presentV)
  <${weight("wq", [32, 32])}, ${weight("wk", [32, 16], 2)}, ${weight("wv", [32, 16], 3)}, ${weight("g", [32], 4)}, ${weight("speeds", [4], 5)},
   int64[4] split = {0,0,-1,8}, int64[3] merged = {0,0,32}, int64[5] twice = {1,1,2,1,1}, int64[4] grouped = {0,4,-1,8}, int64[2] middle = {1,2},
   int64[1] two = {2}, int64[1] last = {-1}, int64 i0 = {0}, int64 i1 = {1}, int64 i2 = {2}, float square = {2}, float eps = {0.1},
   float zero = {0}, float low = {-inf}, float scale = {0.35}> {
  xx = Pow(x, square) mean = ReduceMean(xx, last) padded = Add(mean, eps) inverse0 = Sqrt(padded) inverse = Reciprocal(inverse0)
  unit = Mul(x, inverse) h = Mul(g, unit)
  sizes = Shape(x) length = Gather(sizes, i1) pastSizes = Shape(pastK) before = Gather(pastSizes, i2) total = Add(before, length)
  places = Range(before, total, i1) column = Unsqueeze(places, last) all = Range(i0, total, i1) causal = LessOrEqual(all, column)
  u = Unsqueeze(mask, middle) real = Cast<to = 9>(u) seen = And(causal, real) b = Where(seen, zero, low)
  at = Cast<to = 1>(column) half = Mul(at, speeds) angles = Concat<axis = -1>(half, half) cos = Cos(angles) sin = Sin(angles)
  ${["q", "k", "v"].map((name) => heads(name, "0,2,1,3", "h")).join(" ")} ${rotary("q")} ${rotary("k")}
  presentK = Concat<axis = -2>(pastK, kr) presentV = Concat<axis = -2>(pastV, v) ${repeated("k", "presentK")} ${repeated("v", "presentV")}
  flipped = Transpose<perm = [0,1,3,2]>(kall) scaled = Mul(qr, scale) s = MatMul(scaled, flipped) a = Add(s, b)
  w = Softmax(a) n = IsNaN(w) p = Where(n, zero, w) ${mixed.replace("(p, v)", "(p, vall)")} z = Add(x, y) }`;

const step = (length: number, past: number): Feeds => ({
  x: floats([2, length, 32]),
  mask: int64(
    [2, past + length],
    Array.from({ length: 2 * (past + length) }, (_, at) => Number(at >= 2)),
  ),
  pastK: floats([2, 2, past, 8], undefined, 2),
  pastV: floats([2, 2, past, 8], undefined, 3),
});

describe.each(["onnx", "ort"] as const)("to the operators of %s", (operators) => {
  test.each(Object.entries(blocks))("%s", async (name, text) => {
    const model = await modelFrom(text);
    const expected = await runInOrt(model, masked(4));
    expect((await model.fuse({ operators })).warnings).toEqual([]);
    expectSameResults(await runInOrt(model, masked(4)), expected, 1e-3);
    expect(await operatorsOf(model)).not.toMatch(/Softmax|Transpose/);
    await check(`${name} ${operators}`, model);
  });

  test("a decoder holds with left padding, and an empty or a full cache, and can still be shrunk", async () => {
    const model = await modelFrom(decoder);
    const original = await model.toBytes();
    const { fused, warnings } = await model.fuse({ operators });
    expect(fused).toEqual(
      operators === "onnx"
        ? { Attention: 1, RMSNormalization: 1, RotaryEmbedding: 2 }
        : { GroupQueryAttention: 1, RotaryEmbedding: 2, SkipSimplifiedLayerNormalization: 1 },
    );
    expect(warnings.join()).not.toContain("causal");
    for (const feeds of [step(5, 0), step(1, 4)])
      expectSameResults(await runInOrt(model, feeds), await runInOrt(original, feeds), 1e-3);
    await check(`decoder ${operators}`, model);
    for (const shrink of [() => model.convertToFloat16(), () => model.quantize({ bits: 8 })]) {
      await shrink();
      expectSameResults(await runInOrt(model, step(5, 0)), await runInOrt(original, step(5, 0)), 0.15);
      await model.undo();
    }
  });

  test("a mask that is not causal stays so", async () => {
    const model = await modelFrom(decoder.replace("LessOrEqual(all, column)", "GreaterOrEqual(all, column)"));
    const expected = await runInOrt(model, step(5, 0));
    await model.fuse({ operators });
    expectSameResults(await runInOrt(model, step(5, 0)), expected, 1e-3);
  });
});

test("tables whose halves differ are no rotary embedding", async () => {
  const model = await modelFrom(
    decoder
      .replace("Concat<axis = -1>(half, half)", "Concat<axis = -1>(half, other)")
      .replace("angles =", "other = Neg(half) angles ="),
  );
  expect((await model.fuse()).fused).toEqual({ Attention: 1, RMSNormalization: 1 });
});

test.each([
  ["m = Where(seen, s, low) p = Softmax(m)", "its mask replaces scores"],
  ["m = Tanh(s) p = Softmax(m)", "its scores pass through the Tanh node"],
  ["p = Softmax<axis = 2>(s)", "its Softmax is not over the keys"],
  ["w = Softmax(s) p = Mul(w, low)", "its weights pass through the Mul node"],
])("%s stays, with its reason", async (body, reason) => {
  const model = await modelFrom(encoder("float low = {-1e4}", body));
  await expect(model.fuse()).rejects.toThrow(reason);
});
