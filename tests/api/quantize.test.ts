import { type Model, type QuantizeOptions, type TensorData } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { type Feeds, ort, python, runInOrt } from "../support/judges.js";
import { modelFrom, randomNumbers, weight } from "../support/models.js";
import { checkerQueue, operatorsOf } from "../support/rewrites.js";

const check = checkerQueue();

/** Correlated channels, of which one is an outlier, as a transformer's are. */
function activations(rows: number, width: number, seed: number): number[] {
  const [own, shared] = [randomNumbers(rows * width, seed), randomNumbers(rows * 3, seed + 500)];
  return own.map(
    (number, at) => (at % width === 5 ? 30 : 1) * (0.2 * number + shared[3 * Math.floor(at / width) + (at % 3)]!),
  );
}

interface Case {
  text: string;
  opset?: number;
  inputs(seed: number): Record<string, TensorData>;
}

const float32 = (shape: number[], numbers: number[]): TensorData => ({
  dtype: "float32",
  shape,
  data: Float32Array.from(numbers),
});
const rowsOf = (width: number) => (seed: number) => ({ x: float32([40, width], activations(40, width, seed)) });

const dense: Case = {
  text: `g (float[N,64] x) => (float[N,9] y) <${weight("w", [64, 43])}, ${weight("v", [9, 43], 2)}, ${weight("b", [9], 3)}> {
    [first] h = MatMul(x, w) r = Relu(h) [second] y = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(r, v, b) }`,
  inputs: rowsOf(64),
};

const convolutional: Case = {
  text: `g (float[1,3,12,12] x) => (float[1,4,6,6] y, float[1,4,6,6] scores)
    <${weight("a", [8, 3, 3, 3])}, ${weight("ab", [8], 2)}, ${weight("d", [8, 1, 3, 3], 3)}, ${weight("h", [4, 8, 1, 1], 4)}, float k = {300}> {
    c = Conv<pads = [1,1,1,1]>(x, a, ab) r = Relu(c) e = Conv<pads = [1,1,1,1], group = 8>(r, d) s = Add(e, r)
    p = MaxPool<kernel_shape = [2,2], strides = [2,2]>(s) o = Conv(p, h) y = Mul(o, k) scores = Softsign(o) }`,
  inputs: (seed) => ({ x: float32([1, 3, 12, 12], randomNumbers(432, seed)) }),
};

const kinds: Record<string, Case> = {
  "MatMul and Gemm": dense,
  "an old opset": { ...dense, opset: 9 },
  "shared weights, in a branch and a loop": {
    text: `g (float[N,32] x) => (float[N,32] y) <${weight("w", [32, 32])}, bool yes = {1}, int64 n = {2}> {
      h = MatMul(x, w)
      i = If(yes) <then_branch = t () => (float[N,32] a) { a = MatMul(h, w) },
                   else_branch = e () => (float[N,32] b) <${weight("u", [32, 32], 5)}> { b = MatMul(x, u) }>
      y = Loop(n, "", i) <body = l (int64 j, bool c, float[N,32] s) => (bool d, float[N,32] z)
        <${weight("q", [32, 32], 7)}> { d = Identity(c) z = MatMul(s, q) }> }`,
    inputs: rowsOf(32),
  },
  "a function": {
    text: `<ir_version: 9, opset_import: ["": 18, "local": 1]>
      g (float[N,32] x) => (float[N,8] y) <${weight("w", [32, 32])}, ${weight("v", [32, 8], 2)}> { h = local.F(x, w) y = local.F(h, v) }
      <domain: "local", opset_import: ["": 18]> F (a, m) => (b) { b = MatMul(a, m) }`,
    inputs: rowsOf(32),
  },
  float16: {
    text: `g (float[N,32] x) => (float[N,8] y) <${weight("w", [32, 32])}, ${weight("v", [32, 8], 2)}> { h = MatMul(x, w) y = MatMul(h, v) }`,
    inputs: rowsOf(32),
  },
  "a tied embedding table": {
    text: `g (int64[1,T] ids) => (float[1,T,130] y) <${weight("table", [130, 32])}, ${weight("w", [32, 32], 2)}> {
      e = Gather(table, ids) h = MatMul(e, w) t = Transpose<perm = [1,0]>(table) y = MatMul(h, t) }`,
    inputs: (seed) => {
      const ids = randomNumbers(60, seed).map((number) => BigInt(Math.floor(Math.abs(number) * 129)));
      return { ids: { dtype: "int64", shape: [1, 60], data: BigInt64Array.from(ids) } };
    },
  },
};

const samplesOf = ({ inputs }: Case) => [1, 2, 3, 4, 5, 6].map((seed) => inputs(seed));
const unseen = ({ inputs }: Case): Feeds =>
  Object.fromEntries(
    Object.entries(inputs(99)).map(([name, { dtype, data, shape }]) => [
      name,
      new ort.Tensor(dtype as never, data as never, shape),
    ]),
  );

/** The worst output's, in decibels, by ONNX Runtime on inputs that were no sample. */
async function snrOf(model: Model, expected: Feeds, kind: Case): Promise<number> {
  const actual = await runInOrt(model, unseen(kind));
  const ratios = Object.entries(expected).map(([name, { data }]) => {
    let [signal, noise] = [0, 0];
    (data as Float32Array).forEach((number, at) => {
      signal += number ** 2;
      noise += (number - (actual[name]!.data as Float32Array)[at]!) ** 2;
    });
    return 10 * Math.log10(signal / noise);
  });
  return Math.min(...ratios);
}

async function opened(kind: Case): Promise<[Model, Feeds]> {
  const model = await modelFrom(kind.text, { opset: kind.opset });
  return [model, await runInOrt(model, unseen(kind))];
}

/** The arguments, whether there are samples, and the least ratio. */
const forms: [QuantizeOptions, boolean, number][] = [
  [{ mode: "weights" }, false, 13],
  [{ mode: "weights", embeddingBits: 4, blockSize: 16 }, true, 14],
  [{ mode: "weights", bits: 8, blockSize: 128 }, true, 38],
  [{ mode: "weights", operators: "onnx" }, true, 14],
  [{ mode: "dynamic" }, false, 25],
  [{ mode: "dynamic", unsignedWeights: true }, true, 26],
  [{ mode: "static" }, true, 22],
  [{ mode: "static", symmetric: true, activationBits: 16 }, true, 33],
];

describe.each(Object.entries(kinds))("%s", (name, kind) => {
  test("is near the original in every form, shrinks, and goes back to float", async () => {
    const [model, expected] = await opened(kind);
    if (name === "float16") await model.convertToFloat16();
    const original = await model.toBytes();
    for (const [args, sampled, least] of forms) {
      const label = JSON.stringify(args);
      const { tensorBytes } = await model.quantize({ ...args, samples: sampled ? samplesOf(kind) : undefined });
      const snr = await snrOf(model, expected, kind);
      expect(snr, label).toBeGreaterThan(least);
      if (args.blockSize !== 128)
        expect(tensorBytes.after, label).toBeLessThan(tensorBytes.before * (name === "float16" ? 0.7 : 0.36));
      await check(`${name} ${label}`, model);
      expect((await model.dequantize()).warnings, label).toEqual([]);
      expect(await operatorsOf(model), label).not.toMatch(/Quantize|Integer|NBits/i);
      expect(await snrOf(model, expected, kind), label).toBeGreaterThan(snr - 2);
      await check(`${name} ${label} dequantized`, model);
      await model.undo();
      await model.undo();
      expect(await model.toBytes()).toEqual(original);
    }
  });
});

test.each([
  ["weights", 6],
  ["dynamic", 3],
] as const)("samples lower the error of the %s mode", async (mode, gain) => {
  const [model, expected] = await opened(dense);
  await model.quantize({ mode, keepNodes: ["second"] });
  const blind = await snrOf(model, expected, dense);
  await model.undo();
  const { outputs } = await model.quantize({ mode, keepNodes: ["second"], samples: samplesOf(dense) });
  const sampled = await snrOf(model, expected, dense);
  expect(sampled).toBeGreaterThan(blind + gain);
  expect(Math.abs(outputs![0]!.snr - sampled)).toBeLessThan(3);
});

test("the static mode quantizes between the layers, and leaves the head in float", async () => {
  const [model, expected] = await opened(convolutional);
  const { warnings } = await model.quantize({ mode: "static", samples: samplesOf(convolutional) });
  const { nodes } = await model.findNodes({ opType: "QuantizeLinear" });
  expect(nodes.map(({ inputs }) => inputs[0])).toEqual(["x", "r", "e", "s", "p"]);
  expect(await snrOf(model, expected, convolutional)).toBeGreaterThan(20);
  expect(warnings.join()).toMatch(/without VNNI.*Conv/);
  await check("convolutional", model);
  await model.undo();
  const safe = await model.quantize({ mode: "static", unsignedWeights: true, samples: samplesOf(convolutional) });
  expect(safe.warnings).toEqual([]);
});

test("values of very different sizes never share a scale", async () => {
  const joined: Case = {
    text: `g (float[N,32] x) => (float[N,2] y) <${weight("w", [32, 1])}, float k = {500}, float[2,2] m = {1,0,0,1}> {
      h = MatMul(x, w) box = Mul(h, k) score = Sigmoid(h) both = Concat<axis = 1>(box, score) [last] y = MatMul(both, m) }`,
    inputs: rowsOf(32),
  };
  const [model, expected] = await opened(joined);
  const { skipped } = await model.quantize({ mode: "static", samples: samplesOf(joined) });
  expect(skipped).toMatchObject([{ name: "last", reason: expect.stringContaining("very different sizes") }]);
  const scores = ({ y }: Feeds) => Array.from(y!.data as Float32Array).filter((_, at) => at % 2 === 1);
  const wanted = scores(expected);
  scores(await runInOrt(model, unseen(joined))).forEach((score, at) => expect(score).toBeCloseTo(wanted[at]!, 0.4));
});

test("a stated quality is kept, and the recipe replays to the same bytes without the samples", async () => {
  const [model, expected] = await opened(dense);
  const { statistics, layers } = await model.quantize({ samples: samplesOf(dense), minSnr: 44 });
  expect(await snrOf(model, expected, dense)).toBeGreaterThan(42);
  expect(layers.map(({ form }) => form)).toContain("int8 blocks");
  const [again] = await opened(dense);
  await again.apply(await model.recipe(), { attachments: [statistics!] });
  expect(await again.toBytes()).toEqual(await model.toBytes());
  await again.undo();
  await expect(again.quantize({ samples: samplesOf(dense), minSnr: 120 })).rejects.toThrow(
    "No choice of layers keeps 120",
  );
  await expect(again.quantize({ mode: "dynamic", statistics })).rejects.toThrow("for another mode");
});

test("refusals name their cause", async () => {
  const [model] = await opened(convolutional);
  await expect(model.quantize()).rejects.toThrow(/nothing to quantize.*only the static mode/);
  await expect(model.quantize({ mode: "static" })).rejects.toThrow("needs samples");
  await expect(model.quantize({ mode: "static", bits: 4 })).rejects.toThrow("'bits' must be one of [8]");
  const spoilt = [{ x: float32([1, 3, 12, 12], Array(432).fill(NaN)) }];
  await expect(model.quantize({ mode: "static", samples: spoilt })).rejects.toThrow(/'x' holds NaN/);
  const broken = await modelFrom("g (float[1,2] x) => (float[1,1] y) <float[2,1] w = {1,inf}> { y = MatMul(x, w) }");
  await expect(broken.quantize()).rejects.toThrow("'w' hold NaN or infinity");
});

test("int8Products marks the products of all layers but the wide ones", async () => {
  const model = await modelFrom(dense.text);
  const expected = await runInOrt(model, unseen(dense));
  await expect(model.quantize({ mode: "dynamic", int8Products: true })).rejects.toThrow("needs the weights mode");
  await model.quantize({ bits: 8, int8Products: true, precisions: { y: "wide" } });
  const code = `nodes = onnx.load_from_string(sys.stdin.buffer.read()).graph.node
print([a.i for n in nodes for a in n.attribute if a.name == "accuracy_level"])`;
  expect(python(code, { input: await model.toBytes() }).trim()).toBe("[4]");
  expect(await snrOf(model, expected, dense)).toBeGreaterThan(25);
});
