import { verify } from "onnxsmith";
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
  "a mild mask that replaces scores": encoder("float low = {-1e4}", "m = Where(seen, s, low) p = Softmax(m)"),
  "a mask that large scores would show through": encoder(
    "float low = {-1e9}, float gain = {100}",
    "large = Mul(s, gain) m = Where(seen, large, low) p = Softmax(m)",
  ),
  "a clamp after the mask": encoder(
    "float low = {-3.4028235e38}",
    "b = Where(seen, zero, low) a = Add(s, b) m = Max(a, low) p = Softmax(m)",
  ),
  "a factor for each head": encoder(weight("factor", [4, 1, 1], 6), "m = Mul(s, factor) p = Softmax(m)"),
  Einsums: `g (float[B,S,32] x) => (float[B,S,32] y) <${weights}> {
    ${["q", "k", "v"].map((name) => `${name}0 = MatMul(x, w${name}) ${name} = Reshape(${name}0, split)`).join(" ")}
    raw = Einsum<equation = "aecd,abcd->acbe">(k, q) s = Div(raw, root) p = Softmax(s)
    t = Einsum<equation = "acbe,aecd->abcd">(p, v) y = Reshape(t, merged) }`,
  "one product that lays queries, keys and values side by side in each head": `g (float[B,S,32] x) => (float[B,S,32] y)
    <${weights}, ${weight("all", [32, 96], 5)}, ${weight("shift", [96], 6)}, int64[4] wide = {0,0,4,24}> {
    m = MatMul(x, all) a = Add(m, shift) r = Reshape(a, wide) h = Transpose<perm = [0,2,1,3]>(r)
    q, k0, v = Split<axis = -1, num_outputs = 3>(h) k = Transpose<perm = [0,1,3,2]>(k0)
    raw = MatMul(q, k) s = Div(raw, root) p = Softmax(s) ${mixed} }`,
  "one product that lays them one after another": `g (float[B,S,32] x) => (float[B,S,32] y)
    <${weights}, ${weight("all", [32, 96], 5)}, int64[5] thirds = {0,0,3,4,8}, int64 i0 = {0}, int64 i1 = {1}, int64 i2 = {2}> {
    m = MatMul(x, all) r = Reshape(m, thirds) h = Transpose<perm = [2,0,3,1,4]>(r)
    q = Gather(h, i0) k0 = Gather(h, i1) v = Gather(h, i2) k = Transpose<perm = [0,1,3,2]>(k0)
    raw = MatMul(q, k) s = Div(raw, root) p = Softmax(s) ${mixed} }`,
  "cross-attention": `g (float[B,S,32] x, float[B,T,32] memory) => (float[B,S,32] y) <${weights}> {
    ${scores("memory")} p = Softmax(s) ${mixed} }`,
  "three axes": `g (float[B,S,32] x) => (float[B,S,32] y) <${weights}> {
    k = Transpose<perm = [0,2,1]>(x) raw = MatMul(x, k) s = Div(raw, root) p = Softmax(s) y = MatMul(p, x) }`,
};

const twoKeyHeads = `${weight("wq", [32, 32])}, ${weight("wk", [32, 16], 2)}, ${weight("wv", [32, 16], 3)},
  int64[3] merged = {0,0,32}, int64[3] inner = {1,2,3}, float zero = {0}, float low = {-1e30}`;

/** Their fused forms keep a Transpose or two. */
const reshapedBlocks: Record<string, string> = {
  "batch and heads in one axis": `g (float[3,4,32] x) => (float[3,4,32] y)
    <${weights}, int64[3] rows = {12,4,8}, int64[3] columns = {12,8,4}, int64[4] back = {3,4,4,8}> {
    ${heads("q", "0,2,1,3")} ${heads("k", "0,2,3,1")} ${heads("v", "0,2,1,3")}
    qr = Reshape(q, rows) kr = Reshape(k, columns) vr = Reshape(v, rows) s = MatMul(qr, kr) p = Softmax(s)
    or = MatMul(p, vr) o = Reshape(or, back) t = Transpose<perm = [0,2,1,3]>(o) y = Reshape(t, merged) }`,
  "groups on an axis of their own, with a bias for each head":
    `g (float[B,S,32] x, int64[B,S] mask) => (float[B,S,32] y)
    <${twoKeyHeads}, ${weight("bias", [2, 2, 4, 4], 6)}, int64[5] split = {0,0,2,-1,8}> {
    ${heads("q", "0,2,3,1,4")} ${heads("k", "0,2,3,4,1")} ${heads("v", "0,2,3,1,4")} s = MatMul(q, k) a = Add(s, bias)
    u = Unsqueeze(mask, inner) seen = Cast<to = 9>(u) m = Where(seen, a, low) p = Softmax(m)
    o = MatMul(p, v) t = Transpose<perm = [0,3,1,2,4]>(o) y = Reshape(t, merged) }`.replaceAll("B,S", "B,4"),
  "one key head for all": `g (float[B,S,32] x) => (float[B,S,32] y)
    <${weight("wq", [32, 32])}, ${weight("wk", [32, 8], 2)}, ${weight("wv", [32, 8], 3)}, int64[4] split = {0,0,-1,8},
     int64[3] merged = {0,0,32}, float root = {2.828}> { ${scores()} p = Softmax(s) ${mixed} }`,
  "a soft cap before the mask": encoder(
    "float low = {-1e30}, float cap = {3}",
    "d = Div(s, cap) h = Tanh(d) c = Mul(h, cap) m = Where(seen, c, low) p = Softmax(m)",
  ),
};

const rotary = (
  name: string,
) => `${name}a, ${name}b = Split<axis = -1, num_outputs = 2>(${name}) ${name}n = Neg(${name}b)
  ${name}t = Concat<axis = -1>(${name}n, ${name}a) ${name}c = Mul(${name}, cos) ${name}s = Mul(${name}t, sin) ${name}r = Add(${name}c, ${name}s)`;
const rotating = (body: string) => `g (float[B,S,32] x, float[B,1,S,1] at) => (float[B,2,S,16] y)
  <${weight("speeds", [4], 5)}, ${weight("moreSpeeds", [8], 6)}, int64[4] split = {0,0,2,16}, int64[1] last = {-1}, int64[1] at0 = {0}, int64[1] at1 = {1},
   int64[1] at2 = {2}, int64[1] end = {16}, int64[4] joined = {0,0,0,16}, int64[16] twice = {0,0,1,1,2,2,3,3,4,4,5,5,6,6,7,7}> {
  r = Reshape(x, split) h = Transpose<perm = [0,2,1,3]>(r) ${body} }`;
const tables = "cos = Cos(angles) sin = Sin(angles)";
const neighbours = `${tables} even = Slice(h, at0, end, last, at2) odd = Slice(h, at1, end, last, at2) minus = Neg(odd)
  first = Unsqueeze(minus, last) second = Unsqueeze(even, last) pairs = Concat<axis = -1>(first, second)
  turned = Reshape(pairs, joined) c = Mul(h, cos) s = Mul(turned, sin) y = Add(c, s)`;
const rotations: Record<string, string> = {
  "the front of each head": `half = Mul(at, speeds) angles = Concat<axis = -1>(half, half) ${tables}
    q, rest = Split<axis = -1, num_outputs = 2>(h) ${rotary("q")} y = Concat<axis = -1>(qr, rest)`,
  neighbours: `half = Mul(at, moreSpeeds) angles = Gather<axis = 3>(half, twice) ${neighbours}`,
  "neighbours, whose angles are repeated along their first axis": `across = Transpose<perm = [3,0,1,2]>(at)
    inner = Constant<value = int64[3] {1,2,3}>() upright = Unsqueeze(moreSpeeds, inner) half = Mul(across, upright)
    both = Gather(half, twice) angles = Transpose<perm = [1,2,3,0]>(both) ${neighbours}`,
};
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

  test.each(Object.entries(reshapedBlocks))("%s", async (name, text) => {
    const model = await modelFrom(text);
    const expected = await runInOrt(model, masked(4));
    expect((await model.fuse({ operators })).unfused).toEqual([]);
    expectSameResults(await runInOrt(model, masked(4)), expected, 1e-3);
    expect(await operatorsOf(model)).not.toContain("Softmax");
    await check(`${name} ${operators}`, model);
  });

  test("float16 scores that are normalized in float32", async () => {
    const model = await modelFrom(`g (float[B,4,S,8] x) => (float[B,4,S,8] y) {
      h = Cast<to = 10>(x) k = Transpose<perm = [0,1,3,2]>(h) s = MatMul(h, k) wide = Cast<to = 1>(s) w = Softmax(wide)
      p = Cast<to = 10>(w) o = MatMul(p, h) y = Cast<to = 1>(o) }`);
    const feeds = { x: floats([2, 4, 5, 8]) };
    const expected = await runInOrt(model, feeds);
    expect((await model.fuse({ operators })).unfused).toEqual([]);
    expectSameResults(await runInOrt(model, feeds), expected, 5e-3);
    await check(`float16 ${operators}`, model);
  });

  test.each(Object.entries(rotations))("a rotation of %s", async (name, body) => {
    const model = await modelFrom(rotating(body));
    const feeds = { x: floats([2, 5, 32]), at: floats([2, 1, 5, 1], undefined, 3) };
    const expected = await runInOrt(model, feeds);
    expect((await model.fuse({ operators })).fused).toEqual({ RotaryEmbedding: 1 });
    expectSameResults(await runInOrt(model, feeds), expected, 1e-3);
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

test("a batch that adds several tokens to a filled cache is warned of, and holds with chunkedBatches", async () => {
  const model = await modelFrom(decoder);
  const expected = await runInOrt(model, step(3, 4));
  expect((await model.fuse({ operators: "ort" })).warnings.join()).toContain("chunkedBatches");
  const { verdict, notes } = await verify(await modelFrom(decoder), model);
  expect([verdict, notes[0]]).toEqual(["same", expect.stringContaining("compared with an empty cache")]);
  await model.undo();
  expect((await model.fuse({ operators: "ort", chunkedBatches: true })).warnings).toEqual([]);
  expectSameResults(await runInOrt(model, step(3, 4)), expected, 1e-3);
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
  ["m = Where(seen, s, root) p = Softmax(m)", "replaces scores by a number that leaves them some weight"],
  ["m = Where(seen, s, low) a = Add(m, root) p = Softmax(a)", "where a whole row is masked"],
  ["m = Relu(s) p = Softmax(m)", "its scores pass through the Relu node"],
  ["a = Add(s, root) m = Tanh(a) p = Softmax(m)", "its scores pass through the Tanh node"],
  ["a = Mul(s, tiny) m = Mul(a, tiny) p = Softmax(m)", "its scale is outside the range"],
  ["p = Softmax<axis = 2>(s)", "its Softmax is not over the keys"],
  ["w = Softmax(s) p = Mul(w, low)", "its weights pass through the Mul node"],
])("%s stays, with its reason", async (body, reason) => {
  const model = await modelFrom(encoder("float low = {-1e4}, float tiny = {1e-30}", body));
  await expect(model.fuse()).rejects.toThrow(reason);
});
