import { type MergeOptions, mergeModels } from "onnxsmith";
import { expect, test } from "vitest";
import { interfaceOf } from "../support/composing.js";
import { expectSameResults, expectValid, floats, ort, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom } from "../support/models.js";

const x = floats([3], [1, -2, 3]);
const flag = new ort.Tensor("bool", [true], []);

async function merge(texts: string[], options?: MergeOptions): ReturnType<typeof mergeModels> {
  const merged = await mergeModels(await Promise.all(texts.map((text) => modelFrom(text))), options);
  closeAfterTest(merged);
  return merged;
}

const scaling = (factor: number): string => `g (float[3] x, bool flag) => (float[3] y) <float w = {${factor}}> {
  [scale] hidden = Mul(x, w)
  [choose] y = If(flag) <then_branch = t () => (float[3] a) { a = Add(hidden, w) }, else_branch = e () => (float[3] b) { b = Neg(hidden) }> }`;

test("models whose names all clash run in series, and keep their interface", async () => {
  const merged = await merge([scaling(2), scaling(10), scaling(2)], { connect: { y: "x" }, constantPrefix: "own_" });
  expect(await interfaceOf(merged)).toEqual({
    inputs: ["x", "flag"],
    outputs: ["y"],
    weights: ["w", "own_w"],
    nodes: 6,
  });
  expectSameResults(await runInOrt(merged, { x, flag }), { y: floats([3], [102, -18, 182]) });
  await expectValid(merged);
});

test("side by side, inputs become one and a second output of one name is renamed with a warning", async () => {
  const merged = await merge([scaling(2), scaling(2)], { sideBySide: true, shareConstants: false });
  expect(await interfaceOf(merged)).toMatchObject({
    inputs: ["x", "flag"],
    outputs: ["y", "y_1"],
    weights: ["w", "w_1"],
  });
  expect(merged.mergeReport.warnings).toEqual([expect.stringContaining("is now 'y_1'")]);
});

test("prefixes apply to everything, and connections use the names without them", async () => {
  const merged = await merge([scaling(2), scaling(10)], {
    connect: ["y=x"],
    prefixes: ["a/", "b/"],
    outputs: ["b/y", "a/y"],
  });
  const results = await runInOrt(merged, { "a/x": x, "a/flag": flag, "b/flag": flag });
  expectSameResults(results, { "a/y": floats([3], [4, -2, 8]), "b/y": floats([3], [50, -10, 90]) });
});

test("one output feeds two inputs, one of which is handed straight on", async () => {
  const merged = await merge(
    [
      `g (float[3] x) => (float[3] y) { y = Neg(x) }`,
      `g (float[3] p, float[3] q) => (float[3] y, float[3] q) { y = Mul(p, q) }`,
    ],
    { connect: { y: ["p", "q"] } },
  );
  expectSameResults(await runInOrt(merged, { x }), { y: floats([3], [1, 4, 9]), q: floats([3], [-1, 2, -3]) });
});

test("an input that is handed on under another name gets an Identity", async () => {
  const merged = await merge([`g (float[3] x) => (float[3] x) { }`, `g (float[3] p) => (float[3] p) { }`], {
    connect: "x=p",
  });
  expectSameResults(await runInOrt(merged, { x }), { p: x });
});

test("a number picks the model that an output comes from", async () => {
  const step = (op: string): string => `g (float[3] x) => (float[3] y) { y = ${op}(x) }`;
  const merged = await merge([step("Neg"), step("Abs"), step("Relu")], { connect: "1:y=3:x" });
  expectSameResults(await runInOrt(merged, { x }), { y: floats([3], [1, 2, 3]), y_1: floats([3], [0, 2, 0]) });
});

test("opsets and IR versions are brought together", async () => {
  const merged = await merge([
    `<ir_version: 3, opset_import: ["": 8]> g (float[1,3] x, float[3] w) => (float[3] h) <float[3] w = {1, 1, 1}> {
      s = Squeeze<axes = [0]>(x)  h = Add(s, w) }`,
    `g (float[3] h) => (float[3,1] y) <int64[1] axes = {1}> { y = Unsqueeze(h, axes) }`,
  ]);
  expectSameResults(await runInOrt(merged, { x: floats([1, 3], [1, 2, 3]) }), { y: floats([3, 1], [2, 3, 4]) });
  await expectValid(merged);
});

test("functions of one name stay apart if anything that they call differs", async () => {
  const header = `<domain: "local", opset_import: ["": 18, "local": 1]>`;
  const calling = (op: string): string => `<ir_version: 9, opset_import: ["": 18, "local": 1]>
    g (float[3] x) => (float[3] y) { y = local.Outer(x) }
    ${header} Inner (a) => (b) { b = ${op}(a) }
    ${header} Outer (a) => (b) { b = local.Inner(a) }`;
  const merged = await merge([calling("Neg"), calling("Relu")], { connect: "y=x" });
  expectSameResults(await runInOrt(merged, { x }), { y: floats([3], [0, 2, 0]) });
});

test("a symbol that means another size in each model is worked out anew", async () => {
  const merged = await merge([
    `g (float[N] x) => (float[M] h) { h = Concat<axis = 0>(x, x) }`,
    `g (float[N] h) => (float[N] y) { y = Relu(h) }`,
  ]);
  expect((await merged.info()).outputs[0]?.shape).not.toEqual(["N"]);
});

const negating = `g (float[3] x) => (float[3] h) { h = Neg(x) }`;
const customAt = (version: number): string =>
  `<ir_version: 9, opset_import: ["mine": ${version}]> g (float[3] x) => (float[3] y) { y = mine.Op(x) }`;

test.each<[string, string[], MergeOptions]>([
  ["TYPE_MISMATCH", [negating, `g (int64[3] h) => (int64[3] y) { y = Abs(h) }`], {}],
  ["SHAPE_MISMATCH", [negating, `g (float[4] h) => (float[4] y) { y = Abs(h) }`], {}],
  ["NOT_FOUND", [negating, negating], { connect: "hh=x" }],
  ["BAD_ARGUMENT", [negating, negating], { connect: "2:h=1:x" }],
  ["BAD_MODEL", [negating, `g (float[3] p) => (float[3] y) { y = Add(p, x) }`], {}],
  ["UNSUPPORTED", [customAt(1), customAt(2)], {}],
])("a merge is refused with %s", async (code, texts, options) => {
  await expect(merge(texts, options)).rejects.toMatchObject({ code });
});

test("merging one model gives that model", async () => {
  expect(await (await merge([scaling(2)])).toBytes()).toEqual(await (await modelFrom(scaling(2))).toBytes());
});

test("a join can be undone, and replays from its recipe", async () => {
  const [model, fresh, first] = [await modelFrom(scaling(2)), await modelFrom(scaling(2)), await modelFrom(negating)];
  const before = await model.toBytes();
  await model.join({ model: first, position: "before", connect: [["h", "x"]] });
  expectSameResults(await runInOrt(model, { x, flag }), { y: floats([3], [0, 6, -4]) });
  await fresh.apply(await model.recipe(), { attachments: { [first.name]: first } });
  expect(await fresh.toBytes()).toEqual(await model.toBytes());
  await model.undo();
  expect(await model.toBytes()).toEqual(before);
});
