import { verify, type VerifyOptions, type VerifyReport } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { modelFrom, weight } from "../support/models.js";

async function compare(
  original: string | string[],
  edited: string | string[],
  options: VerifyOptions = {},
): Promise<VerifyReport> {
  const open = (texts: string | string[]) => Promise.all([texts].flat().map((text) => modelFrom(text)));
  return verify(await open(original), await open(edited), options);
}

const unary = (body: string, dims = "N,4", constants = "") =>
  `g (float[${dims}] x) => (float[${dims}] y) ${constants && `<${constants}>`} { ${body} }`;
const shifted = (shift: number) => unary("a = Neg(x) b = Add(a, shift) y = Neg(b)", "N,4", `float shift = {${shift}}`);
const containing = (words: string) => expect.stringContaining(words) as string;

describe("the verdict", () => {
  test("is ok for equal models, at several sizes", async () => {
    const report = await compare(unary("y = Relu(x)", "N,length"), unary("y = Relu(x)", "N,length"), { exact: true });
    expect(report).toMatchObject({ ok: true, verdict: "same", firstDifference: null, notes: [] });
    expect(report.trials.map((trial) => trial.shapes.x)).toEqual([
      [1, 8],
      [2, 16],
      [3, 24],
    ]);
    expect(report.outputs).toMatchObject([{ name: "y", elements: 8 + 32 + 72, maxAbsoluteError: 0 }]);
  });

  test("names the first inner value that differs, and measures the error as NumPy would", async () => {
    const report = await compare(shifted(0), shifted(0.5), { inputs: { x: [1, 2, 3, 4] } });
    expect(report).toMatchObject({ ok: false, verdict: "different", firstDifference: "b" });
    expect(report.outputs).toMatchObject([{ mismatches: 4, maxAbsoluteError: 0.5, maxRelativeError: 0.5 }]);
    expect(report.outputs[0]!.signalToNoise).toBeCloseTo(10 * Math.log10(30), 9);
    expect(report.outputs[0]!.cosineSimilarity).toBeCloseTo(25 / Math.sqrt(30 * 21), 9);
  });

  test.each([
    [{}, true],
    [{ exact: true }, false],
    [{ rtol: 0 }, false],
    [{ rtol: 0, atol: 1e-4 }, true],
  ])("with %j on an error of 1e-5 is %s", async (options, ok) => {
    expect((await compare(shifted(2), shifted(2.00001), options)).ok).toBe(ok);
  });

  test("is not softened by huge values beside the wrong one, nor for large integers", async () => {
    const masked = (last: number) => unary("y = Add(x, mask)", "1,4", `float[4] mask = {-1e30, -1e30, -1e30, ${last}}`);
    expect((await compare(masked(0), masked(0.01))).verdict).toBe("different");
    const plus = (number: bigint) => `g (int64[2] x) => (int64[2] y) <int64 c = {${number}}> { y = Add(x, c) }`;
    expect((await compare(plus(2n ** 60n), plus(2n ** 60n + 1n))).outputs).toMatchObject([
      { ok: false, maxAbsoluteError: 1 },
    ]);
  });

  test.each([
    ["negative values", unary("y = Relu(x)"), unary("y = Identity(x)")],
    ["a larger batch", unary("y = Softmax<axis = 0>(x)"), unary("a = Sub(x, x) y = Exp(a)")],
    [
      "a padded mask",
      "g (float[N,4] x, float[N,4] mask) => (float[N,4] y) { y = Mul(x, mask) }",
      "g (float[N,4] x, float[N,4] mask) => (float[N,4] y) { y = Identity(x) }",
    ],
    [
      "the other branch",
      "g (float[2] x, bool keep) => (float[2] y) { n = Neg(x) y = Where(keep, x, n) }",
      "g (float[2] x, bool keep) => (float[2] y) { y = Neg(x) }",
    ],
  ])("finds a fault that only shows with %s", async (_, original, edited) => {
    expect((await compare(original, edited)).verdict).toBe("different");
  });

  test("is different if only the original runs at another size", async () => {
    const report = await compare(
      unary("y = Relu(x)"),
      unary("r = Reshape(x, shape) y = Relu(r)", "N,4", "int64[2] shape = {1, 4}"),
    );
    expect(report).toMatchObject({ verdict: "different", reason: containing("Only the original runs on x [2,4]") });
  });

  test("never passes NaNs or another shape", async () => {
    const nan = unary("zero = Sub(x, x) y = Div(zero, zero)");
    expect(await compare(nan, nan, { atol: 1e30 })).toMatchObject({ verdict: "unverified", reason: containing("NaN") });
    expect((await compare(unary("y = Relu(x)"), nan, { atol: 1e30 })).outputs).toMatchObject([
      { problem: "the edited model gives NaN" },
    ]);
    const flat = "g (float[1,4] x) => (float[4] y) { y = Squeeze(x) }";
    expect((await compare(unary("y = Identity(x)", "1,4"), flat)).outputs).toMatchObject([
      { ok: false, problem: "the shape [1,4] became [4]" },
    ]);
  });

  test("falls back on values that give no NaN, and seeds random nodes", async () => {
    const model = unary("noise = RandomUniformLike(x) root = Sqrt(x) y = Add(root, noise)");
    expect(await compare(model, model, { exact: true })).toMatchObject({ ok: true, trials: { length: 3 } });
  });

  test.each([
    ["Secret", `<ir_version: 9, opset_import: ["": 18, "acme": 1]> ${unary("y = acme.Secret(x)")}`],
    ["Every output was empty", "g (float[4] x) => (int64[1,N] y) { zero = Sub(x, x) y = NonZero(zero) }"],
    ["cannot take from JavaScript", "g (seq(float[2]) x) => (int64 y) { y = SequenceLength(x) }"],
    ["too large", unary("y = Relu(x)", "100000,100000")],
  ])("is unverified, with the reason: %s", async (words, model) => {
    expect(await compare(model, model)).toMatchObject({ ok: false, verdict: "unverified", reason: containing(words) });
  });

  test("covers a classifier's labels", async () => {
    const classifier = (labels: string) => `<ir_version: 9, opset_import: ["": 18, "ai.onnx.ml": 3]>
      g (float[N,2] x) => (seq(map(int64, float)) y) { y = ai.onnx.ml.ZipMap<classlabels_int64s = [${labels}]>(x) }`;
    expect((await compare(classifier("1, 2"), classifier("1, 2"))).ok).toBe(true);
    expect((await compare(classifier("1, 2"), classifier("2, 1"))).outputs).toMatchObject([
      { problem: "the map's keys differ" },
    ]);
  });

  test.each([{ atol: -1 }, { exact: true, rtol: 1 }, { trials: 0 }, { map: { x: { perm: [1, 1] } } }])(
    "refuses %j",
    async (options) => {
      await expect(compare(shifted(0), shifted(0), options)).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
    },
  );
});

describe("a batch against single runs", () => {
  const softmax = (axis: number, batch: string) =>
    unary(`size = Shape(x) same = Reshape(x, size) soft = Softmax<axis = ${axis}>(same) y = Neg(soft)`, `${batch},4`);

  test.each([
    ["1", "N"],
    ["N", "1"],
    ["1", "4"],
    ["2", "N"],
  ])("passes from %s to %s", async (before, after) => {
    const report = await compare(softmax(1, before), softmax(1, after));
    expect(report.ok).toBe(true);
    expect(report.trials.at(-1)!.singleRuns).toBeGreaterThan(1);
  });

  test("finds the value that mixes the items", async () => {
    expect(await compare(softmax(0, "1"), softmax(0, "N"))).toMatchObject({
      verdict: "different",
      firstDifference: "soft",
    });
  });

  test("can be left out where the edit only fixes the size", async () => {
    expect((await compare(softmax(0, "N"), softmax(0, "1"))).ok).toBe(false);
    expect((await compare(softmax(0, "N"), softmax(0, "1"), { batch: "edited" })).ok).toBe(true);
  });

  test("says so when only one size could be tried", async () => {
    const report = await compare(unary("y = Relu(x)", "1,4"), unary("y = Relu(x)", "1,width"));
    expect(report).toMatchObject({ ok: true, notes: ["Tried at one size only: width = 4."] });
  });
});

describe("models with other inputs and outputs", () => {
  const whole = unary("a = Exp(x) b = Neg(a) c = Sin(b) y = Add(c, a)");
  const head = "g (float[N,4] x) => (float[N,4] a) { a = Exp(x) }";
  const middle = (op: string) => `g (float[N,4] a) => (float[N,4] c) { b = ${op}(a) c = Sin(b) }`;
  const tail = "g (float[N,4] c, float[N,4] a) => (float[N,4] y) { y = Add(c, a) }";

  test("run as a chain, in which a value may skip a part", async () => {
    expect((await compare(whole, [head, middle("Neg"), tail], { exact: true })).ok).toBe(true);
    expect((await compare([head, middle("Neg"), tail], whole, { exact: true })).ok).toBe(true);
    expect((await compare(whole, [head, middle("Abs"), tail])).firstDifference).toBe("b");
    expect(await compare(whole, [head, tail, middle("Neg")])).toMatchObject({
      ok: false,
      reason: containing("running order"),
    });
  });

  test("are compared on the values that both have, after a cut", async () => {
    const report = await compare(whole, middle("Neg"));
    expect(report).toMatchObject({
      ok: true,
      outputs: [{ name: "c" }],
      notes: [containing("Fed 'a'"), containing("'y'")],
    });
    expect((await compare(middle("Neg"), whole)).ok).toBe(true);
    expect((await compare(whole, middle("Abs"))).firstDifference).toBe("b");
  });

  test("are paired by position when renamed", async () => {
    const renamed = (op: string) => `g (float[N,4] pixels) => (float[N,4] scores) { scores = ${op}(pixels) }`;
    expect(await compare(unary("y = Relu(x)"), renamed("Relu"))).toMatchObject({
      ok: true,
      outputs: [{ name: "y", editedName: "scores" }],
    });
    expect((await compare(unary("y = Relu(x)"), renamed("Abs"))).ok).toBe(false);
  });

  test("are paired by a map when transposed", async () => {
    const original = unary("y = Softmax<axis = 1>(x)", "N,2,3,4");
    const edited = "g (float[N,3,4,2] image) => (float[N,3,4,2] y) { y = Softmax<axis = 3>(image) }";
    const perm = [0, 2, 3, 1];
    expect((await compare(original, edited, { map: { x: { name: "image", perm }, y: { perm } } })).ok).toBe(true);
    expect(await compare(original, edited)).toMatchObject({ verdict: "unverified", reason: containing("give a map") });
    await expect(compare(original, edited, { map: { x: "imag" } })).rejects.toMatchObject({ code: "NOT_FOUND" });
  });
});

describe("layers", () => {
  const original = `g (float[8,4] x) => (float[8,4] y) <${weight("w", [4, 4])}> { product = MatMul(x, w) active = Relu(product) y = Sqrt(active) }`;
  const scale = "float scale = {0.0125}, uint8 zero = {0}";

  test.each([
    // As a quantizer leaves it: the Relu is gone, and `active` itself is not comparable.
    [
      "active_dq",
      `active = MatMul(x, w) q = QuantizeLinear(active, scale, zero) active_dq = DequantizeLinear(q, scale, zero) y = Sqrt(active_dq)`,
    ],
    [
      "active_quantized",
      `p = MatMul(x, w) active_quantized = QuantizeLinear(p, scale, zero) r = DequantizeLinear(active_quantized, scale, zero) y = Sqrt(r)`,
    ],
  ])("pair a value with its twin %s", async (twin, body) => {
    const quantized = `g (float[8,4] x) => (float[8,4] y) <${weight("w", [4, 4])}, ${scale}> { ${body} }`;
    const { layers } = await compare(original, quantized, { layers: true, optimize: false });
    expect(layers).toMatchObject([{ name: "active", editedName: twin, opType: "Relu" }, { name: "y" }]);
    expect(layers![0]!.maxAbsoluteError).toBeGreaterThan(0);
    expect(layers![0]!.maxAbsoluteError).toBeLessThan(0.0125 / 2 + 1e-6);
    expect(layers![0]!.cosineSimilarity).toBeGreaterThan(0.999);
  });

  test("may start with an empty value", async () => {
    const text = "g (float[0] e, float[2] x) => (float[2] y) { none = Neg(e) y = Concat<axis = 0>(none, x) }";
    expect(await compare(text, text, { layers: true })).toMatchObject({
      ok: true,
      layers: [{ name: "none" }, { name: "y" }],
    });
  });

  test("compare float16 with float32", async () => {
    const model = (type: string) => `g (${type}[64] x) => (${type}[64] y) { e = Exp(x) y = Neg(e) }`;
    const report = await compare(model("float"), model("float16"), { layers: true });
    expect(report).toMatchObject({ ok: true, layers: [{ name: "e" }, { name: "y" }] });
    expect(report.layers![0]!.signalToNoise).toBeGreaterThan(60);
    expect((await compare(model("float"), model("float16"), { exact: true })).ok).toBe(false);
  });
});
