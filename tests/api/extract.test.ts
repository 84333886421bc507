import { expect, test } from "vitest";
import { expectSameResults, expectValid, floats, ort, runInOrt } from "../support/judges.js";
import { interfaceOf } from "../support/composing.js";
import { modelFrom } from "../support/models.js";

const x = floats([3], [1, -2, 3]);
const flag = new ort.Tensor("bool", [true], []);

const branching = `g (float[3] x, bool flag) => (float[3] y) <float[3] scale = {2, 3, 4}, float[3] late = {1, 1, 1}> {
  [first] hidden = Relu(x)
  [choose] chosen = If(flag) <
    then_branch = t () => (float[3] a) { own = Mul(hidden, scale) a = Neg(own) },
    else_branch = e () => (float[3] b) { own = Abs(x) b = Add(own, own) }>
  [last] y = Add(chosen, late)
}`;

test("what a subgraph reads is kept, and what follows is not", async () => {
  const model = await modelFrom(branching);
  const before = await model.toBytes();
  await model.extract({ outputs: ["chosen"] });
  expect(await interfaceOf(model)).toEqual({
    inputs: ["x", "flag"],
    outputs: ["chosen"],
    weights: ["scale"],
    nodes: 2,
  });
  expectSameResults(await runInOrt(model, { x, flag }), { chosen: floats([3], [-2, 0, -12]) });
  await expectValid(model);
  await model.undo();
  expect(await model.toBytes()).toEqual(before);
});

test("a forgotten input is named, though only a branch reads it", async () => {
  const model = await modelFrom(branching);
  await expect(model.extract({ inputs: ["hidden", "flag"], outputs: ["y"] })).rejects.toThrow("also depend on 'x'");
});

test("values of two branches that share an inner name come out together", async () => {
  const model = await modelFrom(branching);
  await model.extract({ outputs: ["a", "b"] });
  expectSameResults(await runInOrt(model, { x }), { a: floats([3], [-2, 0, -12]), b: floats([3], [2, 4, 6]) });
});

test("a value cannot come out of a branch that is kept whole", async () => {
  const model = await modelFrom(branching);
  await expect(model.extract({ outputs: ["a", "y"] })).rejects.toThrow("lies inside If node 'choose'");
});

test("a tail is cut off before a selected node, and outputs beside it stay", async () => {
  const model = await modelFrom(`g (float[3] x) => (float[1] best, float[3] other) <int64[1] k = {1}> {
    scores = Sigmoid(x)  top, place = TopK(scores, k)  best = Neg(top)  other = Abs(x) }`);
  await model.extract({ before: { opType: "TopK" } });
  expect(await interfaceOf(model)).toEqual({ inputs: ["x"], outputs: ["other", "scores"], weights: [], nodes: 2 });
});

test("chosen nodes bring their constants, and their edge becomes the interface", async () => {
  const model = await modelFrom(branching);
  await model.extract({ nodes: ["last"] });
  expect(await interfaceOf(model)).toEqual({ inputs: ["chosen"], outputs: ["y"], weights: ["late"], nodes: 1 });
});

test("one output of a kept node can become an input", async () => {
  const model = await modelFrom(`g (float[4] x) => (float[2] y) { l, r = Split<num_outputs = 2>(x)  y = Sub(l, r) }`);
  await model.extract({ inputs: ["x", "r"] });
  const feeds = { x: floats([4], [1, 2, 3, 4]), r: floats([2], [10, 20]) };
  expectSameResults(await runInOrt(model, feeds), { y: floats([2], [-9, -18]) });
});

test("an unsorted graph of IR 3 comes out sorted, with its weights among the inputs", async () => {
  const text = `g (float[3] x, float[3] w) => (float[3] y) <float[3] w = {1, 2, 3}> { y = Neg(b)  b = Add(a, w)  a = Relu(x) }`;
  const model = await modelFrom(text, { ir: 3, opset: 8 });
  await model.extract({ outputs: ["b"] });
  await expectValid(model);
  expectSameResults(await runInOrt(model, { x }), { b: floats([3], [2, 2, 6]) });
});

test("exactly the reachable functions are kept, with the metadata", async () => {
  const header = `<domain: "local", opset_import: ["": 18, "local": 1]>`;
  const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "local": 1], metadata_props: ["licence": "MIT"]>
    g (float[3] x) => (float[3] y) { big = local.Quadruple(x)  y = local.Flip(big) }
    ${header} Twice (a) => (b) { b = Add(a, a) }
    ${header} Quadruple (a) => (b) { h = local.Twice(a)  b = local.Twice(h) }
    ${header} Flip (a) => (b) { b = Neg(a) }`);
  await model.extract({ outputs: ["big"] });
  expectSameResults(await runInOrt(model, { x }), { big: floats([3], [4, -8, 12]) });
  const text = new TextDecoder().decode(await model.toBytes());
  expect(text).not.toContain("Flip");
  expect(text).toContain("MIT");
});

// The rank of `shaped` depends on data, so no inference can give it.
const unranked = `g (float[6] x) => (float[6] y) <int64[3] sizes = {2, 0, 3}, int64[1] flat = {6}> {
  noise = ReduceSum(x)  never = IsNaN(noise)  always = Not(never)
  given = Cast<to = 9>(sizes)  keep = And(given, always)  target = Compress(sizes, keep)
  shaped = Reshape(x, target)  y = Reshape(shaped, flat) }`;

test("an unknown rank is refused, given by the user, or found by a trial run that the recipe records", async () => {
  const model = await modelFrom(unranked);
  await expect(model.extract({ outputs: ["shaped"], trialRun: false })).rejects.toThrow("The rank of 'shaped'");
  await expect(model.extract({ outputs: ["shaped"], types: { shaped: "int64[2,3]" } })).rejects.toMatchObject({
    code: "TYPE_MISMATCH",
  });
  await model.extract({ outputs: ["shaped"], types: { shaped: "float32[2, K]" } });
  expect((await model.info()).outputs[0]?.shape).toEqual([2, "K"]);
  await model.undo();

  expect(await model.completeStep({ op: "extract", outputs: ["shaped"] })).toEqual({
    step: { op: "extract", outputs: ["shaped"], types: [{ shaped: "float32[?,?]" }] },
    warnings: [expect.stringContaining("trial run")],
  });
  const { warnings } = await model.extract({ outputs: ["shaped"] });
  expect(warnings.join()).toContain("trial run");
  expect((await model.recipe()).steps).toEqual([
    { op: "extract", outputs: ["shaped"], types: { shaped: "float32[?,?]" } },
  ]);
});
