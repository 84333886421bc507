import { type Model, verify, type VerifyOptions, type VerifyReport } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { closeAfterTest, modelFrom, randomNumbers, weight } from "../support/models.js";

const compare = async (original: string, edited: string, options: VerifyOptions = {}): Promise<VerifyReport> =>
  verify(await modelFrom(original), await modelFrom(edited), options);
const unary = (body: string, constants = "", dims = "N,32") =>
  `g (float[${dims}] x) => (float[${dims}] y) ${constants && `<${constants}>`} { ${body} }`;
const scaled = (factor: number) => unary("y = Mul(x, factor)", `float factor = {${factor}}`);
const containing = (words: string) => expect.stringContaining(words) as string;
const copyOf = async (model: Model) => closeAfterTest(await model.copy());

describe("outputs under the tolerance", () => {
  test("prove nothing, unless the tolerance is smaller", async () => {
    expect(await compare(scaled(1e-9), scaled(0))).toMatchObject({
      verdict: "unverified",
      reason: containing("`samples`"),
    });
    expect((await compare(scaled(1e-9), scaled(1e-9))).verdict).toBe("unverified");
    expect((await compare(scaled(0), scaled(0), { exact: true })).verdict).toBe("unverified");
    expect((await compare(scaled(1e-9), scaled(1e-9), { atol: 0 })).verdict).toBe("same");
    expect((await compare(scaled(1e-9), scaled(0), { atol: 0 })).verdict).toBe("different");
  });

  test("are not covered by a large output beside them", async () => {
    const detector = (factor: number) =>
      `g (float[8] x) => (float[8] boxes, float[8] scores) <float f = {${factor}}> { boxes = Exp(x) scores = Mul(x, f) }`;
    expect(await compare(detector(1e-9), detector(0))).toMatchObject({
      verdict: "unverified",
      reason: containing("'scores'"),
    });
    expect(await compare(detector(1e-9), detector(1e-9))).toMatchObject({ ok: true, notes: [containing("'scores'")] });
  });
});

describe("float16", () => {
  const [square, halved] = [
    "area = Mul(x, x) y = Sqrt(area)",
    "h = Cast<to = 10>(x) area = Mul(h, h) r = Sqrt(area) y = Cast<to = 1>(r)",
  ];
  const large = { inputs: { x: [1, 400] } };

  test("is really rounded, and the first value that overflows is named", async () => {
    expect(await compare(unary(square, "", "2"), unary(halved, "", "2"), { ...large, rtol: 0.01 })).toMatchObject({
      verdict: "different",
      firstOverflow: "area",
      reason: containing("it reaches 160000 in the original"),
    });
    const model = await modelFrom(unary(halved, "", "2"));
    expect((await model.run(large.inputs, { roundFloat16: true })).y!.data).toEqual(Float32Array.of(1, Infinity));
  });

  test("is rounded in subgraphs and functions too", async () => {
    const inBranch = unary(
      `y = If(yes) <then_branch = t () => (float[2] a) { ${halved.replace("y =", "a =")} }, else_branch = e () => (float[2] b) { b = Neg(x) }>`,
      "bool yes = {1}",
      "2",
    );
    const inFunction = `<ir_version: 9, opset_import: ["": 18, "local": 1]> ${unary("y = local.Root(x)", "", "2")}
      <domain: "local", opset_import: ["": 18]> Root (x) => (y) { ${halved} }`;
    for (const edited of [inBranch, inFunction])
      expect(await compare(unary(square, "", "2"), edited, large)).toMatchObject({ ok: false, firstOverflow: "area" });
  });

  test("overflows at an input that cannot hold the sample", async () => {
    const model = (type: string) => `g (${type}[2] x) => (${type}[2] y) { y = Neg(x) }`;
    expect((await compare(model("float"), model("float16"), { samples: { x: [1, 1e5] } })).firstOverflow).toBe("x");
  });

  test("does not blame a mask's infinities", async () => {
    const mask = "zero = Sub(x, x) mask = Log(zero) nothing = Exp(mask)";
    const original = unary(`${mask} area = Mul(x, x) y = Add(area, nothing)`, "", "2");
    const edited = unary(
      `h = Cast<to = 10>(x) ${mask.replace("x, x", "h, h")} area = Mul(h, h) s = Add(area, nothing) y = Cast<to = 1>(s)`,
      "",
      "2",
    );
    expect((await compare(original, edited, large)).firstOverflow).toBe("area");
  });

  test("passes with no tolerance if it is sound, also where one result is near zero", async () => {
    const original = await modelFrom(`g (float[1,32] x) => (float[1,32] hidden, float[1,1] y)
      <${weight("w", [32, 32])}, ${weight("v", [32, 1], 2)}> { hidden = MatMul(x, w) y = MatMul(hidden, v) }`);
    const edited = await copyOf(original);
    await edited.convertToFloat16();
    const report = await verify(original, edited, { trials: 200 });
    expect(report).toMatchObject({ ok: true, minSnr: 30, firstOverflow: null });
    expect(report.outputs[1]!.maxRelativeError).toBeGreaterThan(0.01);
  });

  test.each([
    ["a gain of 5%", () => 1.05, () => 1, "under 30 dB"],
    ["one wrong element", (at: number) => (at === 5 ? 0.5 : 1), () => 1, "of the largest element"],
    [
      "small scores lost beside large boxes",
      (at: number) => (at < 100 ? 1 : 0),
      (at: number) => (at < 100 ? 500 : 0.5),
      "typically off",
    ],
  ])("fails on %s", async (_, gain, size, words) => {
    const list = (item: (at: number) => number) => Array.from({ length: 1000 }, (_, at) => item(at));
    const edited = unary(
      "m = Mul(x, gain) h = Cast<to = 10>(m) y = Cast<to = 1>(h)",
      `float[1000] gain = {${list(gain).join()}}`,
      "1000",
    );
    expect(await compare(unary("y = Identity(x)", "", "1000"), edited, { inputs: { x: list(size) } })).toMatchObject({
      verdict: "different",
      reason: containing(words),
    });
  });
});

describe("a lossy edit", () => {
  test("is judged by its signal-to-noise ratio", async () => {
    expect(await compare(scaled(1), scaled(1.1), { minSnr: 19.9 })).toMatchObject({ ok: true, minSnr: 19.9 });
    expect(await compare(scaled(1), scaled(1.1), { minSnr: 20.1 })).toMatchObject({
      verdict: "different",
      firstDifference: "y",
      reason: containing("is under 20.1 dB"),
    });
    expect((await compare(scaled(1), unary("zero = Sub(x, x) y = Div(zero, zero)"), { minSnr: -100 })).ok).toBe(false);
  });

  test("and a classifier by its top class too", async () => {
    const biased = (bias: number) => unary("y = Add(x, bias)", `float[2] bias = {0, ${bias}}`, "1,2");
    const samples = [
      [5, 1],
      [1, 5],
      [1, 5],
      [5, 4.9],
    ].map((x) => ({ x }));
    const report = await compare(biased(0), biased(0.2), { samples, minSnr: 20 });
    expect(report).toMatchObject({ ok: true, outputs: [{ topAgreement: 0.75 }], notes: [containing("75%")] });
    expect((await compare(biased(0), biased(0.2), { samples, minAgreement: 0.75 })).ok).toBe(true);
    expect((await compare(biased(0), biased(0.2), { samples, minSnr: 20, minAgreement: 0.8 })).reason).toContain(
      "75%, under 80%",
    );
  });

  test("never passes other labels for their small ratio", async () => {
    const labels = (shift: number) => `g (int64[4] x) => (int64[4] y) <int64 c = {${shift}}> { y = Add(x, c) }`;
    expect((await compare(labels(10000), labels(10001), { minSnr: 20 })).reason).toContain("0% of the labels");
  });
});

describe("a model that differs from itself", () => {
  // The runtime's optimizer drops a pair that only quantizes and dequantizes.
  const rounded = (step: number, tail = "y = Neg(d)") =>
    unary(
      `a = Abs(x) q = QuantizeLinear(a, step, zero) d = DequantizeLinear(q, step, zero) q2 = QuantizeLinear(d, fine, zero) d2 = DequantizeLinear(q2, fine, zero) ${tail.replace("(d", "(d2")}`,
      `float step = {${step}}, float fine = {${step * 1.37}}, uint8 zero = {0}, float gain = {1.2}`,
      "8,32",
    );
  const plain = (gain: number) => unary("a = Abs(x) y = Mul(a, gain)", `float gain = {${-gain}}`, "8,32");

  test("is allowed as much, and a note says so", async () => {
    expect(await compare(rounded(0.004), plain(1))).toMatchObject({
      ok: true,
      notes: [containing("differs from itself in 'y' between optimization levels"), containing("optimizations")],
    });
    expect((await compare(rounded(0.004), plain(1.05))).verdict).toBe("different");
    expect(await compare(rounded(0.004), plain(1), { rtol: 1e-4 })).toMatchObject({
      ok: false,
      notes: [containing("from itself")],
    });
  });

  test("verifies nothing if it differs too much", async () => {
    expect(await compare(rounded(0.3), plain(1))).toMatchObject({
      verdict: "unverified",
      reason: containing("from itself"),
    });
  });
});

describe("a frozen input", () => {
  const text =
    "g (float[N,2] x, float[N,2] k) => (float[N,2] y) { e = Exp(k) both = Concat<axis = 1>(x, e) y = MatMul(both, w) }".replace(
      "{",
      `<${weight("w", [4, 2])}> {`,
    );
  const values = randomNumbers(10);

  test("is fed to the original, whatever the samples hold, and even once it is folded away", async () => {
    const original = await modelFrom(text);
    const edited = await copyOf(original);
    await edited.freezeInput({ name: "k", values, shape: [5, 2] });
    const stored = await copyOf(edited);
    expect(await verify(original, stored)).toMatchObject({
      ok: true,
      notes: expect.arrayContaining([containing("frozen: 'k'")]) as string[],
    });
    expect((await verify(original, stored, { samples: { x: values, k: [7, 7] } })).ok).toBe(true);
    await edited.simplify();
    expect((await verify(original, edited)).ok).toBe(true);

    const folded = await copyOf(edited);
    expect(await verify(original, folded, { sizes: { N: 5 } })).toMatchObject({
      verdict: "unverified",
      reason: containing("give its value"),
    });
    expect((await verify(original, folded, { inputs: { k: values } })).ok).toBe(true);
    expect((await verify(original, folded, { inputs: { k: randomNumbers(10, 2) } })).verdict).toBe("different");
  });

  test("may have had a default, but a changed weight is not taken for one", async () => {
    const original = await modelFrom("g (float[2] x, float k) => (float[2] y) <float k = {2}> { y = Mul(x, k) }");
    const edited = await copyOf(original);
    await edited.freezeInput({ name: "k", values: 3 });
    expect((await verify(original, edited)).ok).toBe(true);
    expect((await verify(original, await copyOf(edited))).verdict).toBe("different");
  });
});

describe("the first difference", () => {
  const constants = "float one = {1}, float two = {2}";
  const original = unary("a = Sin(x) b = Exp(a) c = Neg(b) y = Add(c, one)", constants);

  test.each([
    ["a name that passed to a later tensor", "t = Sin(x) a = Exp(t) c = Neg(a) y = Add(c, two)", "y"],
    ["such a name just before the fault", "t = Sin(x) a = Exp(t) c = Abs(a) y = Add(c, one)", "c"],
    ["two names that changed places", "b = Sin(x) a = Exp(b) c = Abs(a) y = Add(c, one)", "c"],
    ["a name that passed to an earlier tensor", "b = Sin(x) t = Exp(b) c = Abs(t) y = Add(c, one)", "c"],
    ["a difference that is undone", "t = Sin(x) a = Neg(t) u = Neg(a) b = Exp(u) c = Neg(b) y = Add(c, two)", "y"],
    ["no step that was lost", "a = Sin(x) b = Identity(a) c = Neg(b) y = Add(c, one)", "b"],
  ])("passes over %s", async (_, body, blamed) => {
    expect((await compare(original, unary(body, constants))).firstDifference).toBe(blamed);
  });
});

test("a model that is newer than the runtime runs as a lowered copy", async () => {
  const newest = (op: string) =>
    modelFrom(unary(`r = ${op}(x) y = Transpose<perm = [0, 1]>(r)`, "", "1,2"), { opset: 29, ir: 14 });
  const model = await newest("Relu");
  const before = await model.toBytes();
  const warnings: string[] = [];
  const { y } = await model.run({ x: [-1, 2] }, { onWarning: (warning) => warnings.push(warning) });
  expect([y!.data, warnings]).toEqual([
    Float32Array.of(0, 2),
    [expect.stringMatching(/IR version 14 to .* opset 29 to/)],
  ]);
  expect(await verify(model, await newest("Abs"))).toMatchObject({
    firstDifference: "r",
    notes: [containing("lowered"), containing("lowered")],
  });
  expect(await model.toBytes()).toEqual(before);
  expect((await (await newest("RandomUniformLike")).run()).y!.shape).toEqual([1, 2]);
});

test("one element a little outside the default tolerance is rounding, unless a tolerance is given", async () => {
  const offBy = (error: number) =>
    unary("y = Mul(x, gains)", `float[512] gains = {${[1 + error, ...Array<number>(511).fill(1)].join()}}`, "N,512");
  const ranges = { x: [1, 1.1] as [number, number] };
  expect((await compare(offBy(0), offBy(3e-4), { ranges })).verdict).toBe("same");
  expect((await compare(offBy(0), offBy(3e-4), { ranges, rtol: 1e-4 })).verdict).toBe("different");
  expect((await compare(offBy(0), offBy(3e-3), { ranges })).verdict).toBe("different");
});
