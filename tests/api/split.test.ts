import { diff, mergeModels, type Model, type SplitOptions, type SplitParts, type SplitPlan } from "onnxsmith";
import { expect, test } from "vitest";
import { interfaceOf, runChain, splitForTest } from "../support/composing.js";
import { expectSameResults, expectValid, type Feeds, floats, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, randomNumbers, weight } from "../support/models.js";

const feeds = { x: floats([2, 4]), unread: floats([1]) };
// `a` is an output that later nodes read, and `tied` is a computed constant that both ends read.
const residual = `g (float[1] unread, float[N,4] x) => (float[N,4] y, float[N,4] a) <${weight("w", [4, 4])}> {
  tied = Transpose(w)  a = MatMul(x, tied)  b = Relu(a)  c = Sigmoid(b)  d = MatMul(c, tied)  y = Add(d, a) }`;

const namesOf = (ports: { name: string }[]): string[] => ports.map(({ name }) => name);
const outputsOf = ({ manifest }: SplitParts): string[][] => manifest.parts.map(({ outputs }) => namesOf(outputs));

/** The chain gives the model's results, and merging gives back its structure. */
async function splitAndRestore(model: Model, how: SplitOptions, inputs: Feeds): Promise<SplitParts> {
  const parts = await splitForTest(model, how);
  expectSameResults(await runChain(parts, inputs), await runInOrt(model, inputs));
  const { nodes, weights, interface: ports } = await diff(model, closeAfterTest(await mergeModels(parts)));
  expect({ nodes, weights, ports }).toEqual({ nodes: [], weights: [], ports: [] });
  return parts;
}

test("a value that skips a part is connected directly, and constants are copied", async () => {
  const parts = await splitAndRestore(await modelFrom(residual), { at: ["b", "c"] }, feeds);
  expect(outputsOf(parts)).toEqual([["a", "b"], ["c"], ["y", "a"]]);
  expect(parts.manifest.parts[2]?.inputs).toEqual([
    { name: "a", type: "float32[N,4]", from: "part-1" },
    { name: "c", type: "float32[N,4]", from: "part-2" },
  ]);
  expect(parts.manifest.parts.map(({ weightBytes }) => weightBytes)).toEqual([64, 0, 64]);
  await expectValid(parts[2]!);
  const withoutManifest = closeAfterTest(await mergeModels([...parts]));
  expect((await interfaceOf(withoutManifest)).outputs).toEqual(["y", "a"]);
});

test("a relayed value passes through the part that it would skip", async () => {
  const parts = await splitAndRestore(await modelFrom(residual), { at: ["b", "c"], relay: true }, feeds);
  expect(parts.manifest.parts[2]?.inputs.map(({ from }) => from)).toEqual(["part-2", "part-2"]);
});

test("values side by side end one part, and so do values taken together", async () => {
  const model = await modelFrom(
    `g (float[2,4] x) => (float[2,4] y) { s = Relu(x) l = Neg(s) r = Abs(s) y = Add(l, r) }`,
  );
  expect(outputsOf(await splitAndRestore(model, { at: ["r", "l"] }, feeds))).toEqual([["l", "r"], ["y"]]);
  expect(await splitForTest(model, { at: ["s", "l"] })).toHaveLength(3);
  expect(await splitAndRestore(model, { at: ["s", "l"], together: true }, feeds)).toHaveLength(2);
});

test("random numbers are drawn in one part only", async () => {
  const model = await modelFrom(`g (float[2,4] x) => (float[2,4] y) {
    noise = RandomNormal<shape = [2, 4]>()  a = Add(x, noise)  y = Sub(a, noise) }`);
  expectSameResults(await runChain(await splitForTest(model, { at: "a" }), feeds), { y: feeds.x });
});

test.each([
  [{ at: "x" }, "it is an input"],
  [{ at: "tied" }, "it is a constant"],
  [{ at: "y" }, "Nothing follows 'y'"],
  [{ parts: 6 }, "only 5 nodes"],
  [{ parts: 0 }, "at least 1"],
  [{ parts: 2, at: "b" }, "exactly one of"],
])("%j is refused", async (how, message) => {
  await expect((await modelFrom(residual)).split(how)).rejects.toThrow(message);
});

test("parts are balanced by weights or by cost, and cut where little crosses", async () => {
  const model = await modelFrom(`g (float[512,16] x) => (float[1,16] y)
    <${["w1", "w2", "w3", "w4"].map((name) => weight(name, [16, 16])).join()}, int64[1] rows = {0}> {
    a = MatMul(x, w1)  b = MatMul(a, w2)  c = Relu(b)  small = ReduceMean(c, rows)  d = MatMul(small, w3)  y = MatMul(d, w4) }`);
  expect(outputsOf(await splitForTest(model, { parts: 2 }))[0]).toEqual(["small"]);
  expect(outputsOf(await splitForTest(model, { parts: 2, by: "cost" }))[0]).toEqual(["a"]);
});

test("no part is left nearly empty for the sake of a small cut", async () => {
  const layers = Array.from({ length: 100 }, (_, index) => `v${index + 1} = Neg(v${index})`);
  const model = await modelFrom(`g (int64[1] x) => (float[999,999] v100) <int64[2] wide = {999, 999}> {
    small = Cast<to = 1>(x)  v0 = Expand(small, wide)  ${layers.join("\n")} }`);
  const { parts } = await model.previewSplit({ parts: 10 });
  expect(Math.min(...parts.map(({ nodeCount }) => nodeCount))).toBeGreaterThan(5);
});

test("a balanced split does not cut at a sequence or at a value of unknown type", async () => {
  const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "mine": 1]>
    g (float[4] x) => (float[4] y) {
    a = Relu(x)  list = SequenceConstruct(a)  b = ConcatFromSequence<axis = 0>(list)  c = mine.Mystery(b)  y = Neg(c) }`);
  expect(outputsOf(await splitForTest(model, { parts: 3, trialRun: false }))).toEqual([["a"], ["b"], ["y"]]);
  await expect(model.split({ at: "c" })).rejects.toThrow(/The type of 'c'.*trial run.*failed/s);
  expect((await model.previewSplit({ at: "c" })).untyped).toEqual(["c"]);
  expect(await splitForTest(model, { at: "c", types: { c: "float[4]" } })).toHaveLength(2);
});

test("a preview gives each node's part", async () => {
  const { parts } = await (await modelFrom(residual)).previewSplit({ at: "b" });
  const [first, second] = parts.map(({ nodeIds }) => nodeIds) as [number[], number[]];
  expect([first.length, second.length, new Set([...first, ...second]).size]).toEqual([3, 4, 6]);
});

test.each([1, 2, 3, 4, 5, 6])("a random graph survives a split and a merge (seed %i)", async (seed) => {
  const draws = randomNumbers(64, seed).map((number) => (number + 1) / 2.001);
  const values = ["x", "w", "x"];
  const nodes = Array.from({ length: 16 }, (_, index) => {
    const pick = (items: string[]): string => items[Math.floor(draws.pop()! * items.length)]!;
    const line = `v${index} = ${pick(["Add", "Sub", "Max"])}(${values.at(-1)}, ${pick(values)})`;
    values.push(`v${index}`);
    return line;
  });
  const model = await modelFrom(`g (float[2,4] x) => (float[2,4] v15, float[2,4] v${seed * 2}) <${weight("w", [4])}> {
    ${nodes.join("\n")} }`);
  expect(await splitAndRestore(model, { parts: 1 + seed, relay: seed % 2 === 0 }, feeds)).toHaveLength(1 + seed);
});

const plan: SplitPlan = {
  version: 1,
  parts: [
    { name: "head", outputs: ["y"] },
    { name: "backbone", outputs: ["a", "c"] },
    { name: "body", parent: "backbone", outputs: ["c"], file: "the body" },
    { name: "stem", parent: "backbone", inputs: ["x"], outputs: ["a"] },
    { name: "sample", parent: "head", outputs: ["d"] },
  ],
};

test("a plan's children replace their parent only if they do all its work", async () => {
  const model = await modelFrom(residual);
  const parts = await splitForTest(model, { plan });
  expect(namesOf(parts)).toEqual(["stem.onnx", "the body.onnx", "head.onnx"]);
  expect(namesOf(parts.otherParts)).toEqual(["backbone.onnx", "sample.onnx"]);
  expect(parts.manifest).toMatchObject({ inputs: ["x"], outputs: ["y", "a"] });
  const expected = await runInOrt(model, feeds);
  expectSameResults(await runChain(parts, feeds), expected);
  expectSameResults(await runInOrt(closeAfterTest(await mergeModels(parts)), feeds), expected);
  expect(namesOf(await splitForTest(model, { plan, only: ["sample"] }))).toEqual(["sample.onnx"]);
});

test.each([
  [[{ name: "../out", outputs: ["a"] }], "not a plain file name"],
  [[{ name: "a", file: "C:\\a.onnx", outputs: ["a"] }], "not a plain file name"],
  [[{ name: "NUL", outputs: ["a"] }], "not a plain file name"],
  [
    [
      { name: "A", outputs: ["a"] },
      { name: "a", outputs: ["b"] },
    ],
    "Two parts",
  ],
  [[{ name: "p", ouputs: ["a"] }], "Did you mean 'outputs'?"],
  [[{ name: "p", outputs: ["nothing"] }], "Part 'p': "],
  [[{ name: "p", parent: "p", outputs: ["a"] }], "its own parents"],
  [
    [
      { name: "p", outputs: ["a"] },
      { name: "q", parent: "p", outputs: ["b"] },
    ],
    "not in its parent 'p'",
  ],
  [
    [
      { name: "p", outputs: ["a", "c"] },
      { name: "q", outputs: ["b"] },
    ],
    "wait for each other",
  ],
])("the plan %j is refused", async (parts, message) => {
  await expect((await modelFrom(residual)).split({ plan: JSON.stringify({ version: 1, parts }) })).rejects.toThrow(
    message,
  );
});
