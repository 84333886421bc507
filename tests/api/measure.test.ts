import { measureRanges, verify } from "onnxsmith";
import { expect, test } from "vitest";
import { floats, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom } from "../support/models.js";

const samplesOf = (...lists: number[][]) => lists.map((x) => ({ x }));

test.each([7, 11, 13, 18, 21])("ranges cover all samples at opset %i", async (opset) => {
  const model = await modelFrom(
    "g (float[N] x) => (float[N] y) { n = Neg(x) r = Relu(n) zero = Sub(x, x) y = Add(r, zero) }",
    { opset },
  );
  expect(await measureRanges(model, { samples: samplesOf([0, 0.1, 3], [], [-7, 0.25]) })).toEqual({
    x: [-7, 3, 0.1],
    n: [-3, 7, 0.1],
    r: [expect.closeTo(0), 7, 7],
    zero: [expect.closeTo(0), 0, null],
    y: [expect.closeTo(0), 7, 7],
  });
});

test("infinities and NaN are told apart, and a NaN names its sample", async () => {
  const model = await modelFrom(
    "g (float[3] x) => (float[3] y) { size = Abs(x) log = Log(size) root = Sqrt(x) y = Add(log, root) }",
  );
  const warnings: string[] = [];
  const ranges = await measureRanges(model, {
    samples: samplesOf([0, 1, 1], [1, -1, 1]),
    onWarning: (text) => warnings.push(text),
  });
  expect(ranges).toMatchObject({ log: ["-Infinity", 0, null], root: ["NaN", "NaN", 1] });
  expect(warnings).toEqual(["On 'sample 2' the model computes NaN, first in 'root'."]);
});

test("values in loops, branches and functions are measured, and those that never ran are left out", async () => {
  const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "local": 1]>
    g (float[2] x) => (float[2] y) <int64 count = {3}, int64 none = {0}, bool yes = {1}> {
      grown = Loop(count, yes, x) <body = b (int64 i, bool go, float[2] state) => (bool on, float[2] next) {
        on = Identity(go)
        next = If(go) <then_branch = t () => (float[2] taken) { taken = local.Twice(state) },
                       else_branch = e () => (float[2] skipped) { skipped = Neg(state) }>
      }>
      same = Loop(none, yes, grown) <body = c (int64 j, bool go2, float[2] kept) => (bool on2, float[2] unrun) {
        on2 = Identity(go2) unrun = Exp(kept)
      }>
      y = local.Twice(same)
    }
    <domain: "local", opset_import: ["": 18]> Twice (a) => (b) { sum = Add(a, a) b = Identity(sum) }`);
  const ranges = await measureRanges(model, { samples: samplesOf([1, -3]) });
  expect(ranges).toMatchObject({ state: [-12, 4, 1], taken: [-24, 8, 2], sum: [-48, 16, 2], y: [-48, 16, 16] });
  expect(Object.keys(ranges).filter((name) => ["skipped", "unrun"].includes(name))).toEqual([]);
});

test("a model without floats has no ranges", async () => {
  expect(await measureRanges(await modelFrom("g (int64[2] x) => (int64[2] y) { y = Neg(x) }"))).toEqual({});
});

test("float16 with samples keeps what would overflow, and its recipe replays without them", async () => {
  const text =
    "g (float[2] w, float[2] h) => (float[2] y) <float c = {1000}> { area = Mul(w, h) share = Div(area, c) y = Relu(share) }";
  const [original, model] = [await modelFrom(text), await modelFrom(text)];
  const samples = { w: [400, 1], h: [300, 2] };
  await model.convertToFloat16({ samples });
  expect((await verify(original, model, { samples })).ok).toBe(true);
  expect((await runInOrt(model, { w: floats([2], samples.w), h: floats([2], samples.h) })).y!.data[0]).toBe(120);

  const recipe = await model.recipe();
  expect(recipe.steps).toMatchObject([{ op: "convertToFloat16", ranges: { area: [2, 120000, 2] } }]);
  const replayed = closeAfterTest(await original.copy());
  await replayed.apply(recipe);
  expect(await replayed.toBytes()).toEqual(await model.toBytes());
  await expect(original.convertToFloat16({ samples, ranges: {} })).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
});
