import type { Model } from "onnxsmith";
import { expect, test } from "vitest";
import { expectSameResults, type Feeds, floats, ort, runInOrt } from "../support/judges.js";
import { modelFrom, randomNumbers, weight } from "../support/models.js";
import { expectRefusal, flag, opTypes, runnerWithChecker } from "../support/surgery.js";

const run = runnerWithChecker();
const list = (name: string, ...items: number[]) => `int64[${items.length}] ${name} = {${items.join(",")}}`;

async function typesOfValues(model: Model) {
  const { nodes } = await model.findNodes();
  const values = nodes.flatMap(({ outputs, scope }) => outputs.map((name) => model.getValue({ name, scope })));
  return Promise.all(values);
}

async function expectFolded(model: Model, maxRank: number, ...runs: Feeds[]): Promise<void> {
  const before = await model.toBytes();
  await model.lower({ maxRank });
  for (const feeds of runs) expectSameResults(await run(model, feeds), await runInOrt(before, feeds));
  expect(Math.max(...(await typesOfValues(model)).map(({ shape }) => shape!.length))).toBeLessThanOrEqual(maxRank);
}

/** `body` makes `r` of `v`, which has the shape [N,2,3,2,4,5]. */
const sixAxes = (body: string, constants = "", opset = 18) =>
  modelFrom(
    `g (float[N,240] x) => (float[?] y) <${list("six", 0, 2, 3, 2, 4, 5)}, ${list("flat", -1)}${constants && `, ${constants}`}> {
      v = Reshape(x, six) ${body} y = Reshape(r, flat) }`,
    { opset },
  );

test.each([
  ["a = Relu(v) r = Mul(a, v)", ""],
  ["r = Add(v, w)", weight("w", [1, 2, 1, 1, 4, 5])],
  ["c = Less(v, w) r = Where(c, v, w)", weight("w", [4, 1])],
  ["r = Softmax<axis = 2>(v)", ""],
  ["r = Softmax<axis = 2>(v)", "", 11],
  ["r = ReduceMean<keepdims = 0>(v, a)", list("a", 1, 2, -1)],
  ["r = ReduceMax<axes = [3]>(v)", "", 13],
  ["i = ArgMax<axis = -2>(v) r = Cast<to = 1>(i)", ""],
  ["r, i = TopK<axis = 4>(v, k)", list("k", 2)],
  ["r = CumSum(v, a)", "int64 a = {2}"],
  ["p, q = Split<axis = 4>(v, s) n = Neg(p) r = Concat<axis = -2>(q, n)", list("s", 1, 3)],
  ["r = Slice(v, s, e, a, t)", [list("s", -1, 1), list("e", -9, 3), list("a", 5, 4), list("t", -2, 1)].join()],
  ["r = Slice<starts = [1], ends = [3], axes = [2]>(v)", "", 9],
  ['r = Pad<mode = "edge">(v, p, "", a)', `${list("p", 1, 2)}, ${list("a", 2)}`],
  ["r = Tile(v, t)", list("t", 1, 1, 2, 1, 1, 1)],
  ["r = Gather<axis = 2>(v, i)", "int64[2,1,2] i = {2, 0, -1, 1}"],
  ["u = Unsqueeze(v, a) r = Expand(u, s)", `${list("a", 3)}, ${list("s", 3, 1, 1, 1)}`],
  ["r = MatMul(v, w)", weight("w", [5, 3])],
  ["t = Transpose<perm = [0, 1, 2, 3, 5, 4]>(v) r = MatMul(v, t)", ""],
  ["r = LayerNormalization(v, w)", weight("w", [5])],
  ["r = ScatterND(t, i, u)", `${weight("t", [3, 2])}, int64[1,1,1,2,1] i = {2, 0}, ${weight("u", [1, 1, 1, 2, 2])}`],
  [
    "m = ReduceMax(v, a) r = ScatterND(m, i, u)",
    `${list("a", 0)}, int64[2,5] i = {0, 1, 2, 0, -1, 0, 0, 1, 1, 2}, ${weight("u", [2, 5])}`,
  ],
  ["s = Shape<start = 1, end = -1>(v) f = Cast<to = 1>(s) m = ReduceSum(f) r = Mul(v, m)", ""],
])("six axes become four: %s", async (body, constants, opset = 18) => {
  await expectFolded(await sixAxes(body, constants, opset), 4, { x: floats([1, 240]) }, { x: floats([3, 240]) });
});

test.each([1, 2, 3, 4, 5, 6])("any order of six axes is reached with four, and with three (seed %i)", async (seed) => {
  const keys = randomNumbers(6, seed * 7919);
  const perm = [0, 1, 2, 3, 4, 5].sort((a, b) => keys[a]! - keys[b]!);
  for (const maxRank of [4, 3])
    await expectFolded(await sixAxes(`r = Transpose<perm = [${perm.join()}]>(v)`), maxRank, { x: floats([3, 240]) });
});

test("a pixel shuffle takes any size, in a function and in a branch", async () => {
  const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "l": 1]>
    g (float[N,8,H,W] x, bool flag) => (float[?,?,?,?] y) {
      y = If(flag) <then_branch = t () => (float[?,?,?,?] a) { a = l.Shuffle(x) },
                    else_branch = e () => (float[?,?,?,?] b) { b = Neg(x) }> }
    <domain: "l", opset_import: ["": 18]> Shuffle (p) => (r) {
      n = Shape<end = 1>(p) hw = Shape<start = 2>(p)
      parts = Constant<value_ints = [2, 2, 2]>() two = Constant<value_ints = [2]>()
      six = Concat<axis = 0>(n, parts, hw) v = Reshape(p, six) t = Transpose<perm = [0, 1, 4, 2, 5, 3]>(v)
      twice = Mul(hw, two) four = Concat<axis = 0>(n, two, twice) r = Reshape(t, four) }`);
  const at = (...shape: number[]) => ({ x: floats(shape), flag: flag(true) });
  await expectFolded(model, 4, at(2, 8, 3, 5), at(1, 8, 1, 2));
});

test("an operator that needs all its axes is named, and its neighbours stay as they were", async () => {
  const model =
    await modelFrom(`g (float[1,8] x) => (float[1,8] y) <${list("five", 1, 1, 2, 2, 2)}, ${list("two", 1, 8)},
    ${weight("w", [1, 1, 1, 1, 1])}> { v = Reshape(x, five) r = Relu(v) c = Conv(r, w) y = Reshape(c, two) }`);
  await expectRefusal(model, () => model.lower({ maxRank: 4 }), "UNSUPPORTED", "Conv");
  await model.lower({ maxRank: 4, partial: true });
  expect(await opTypes(model)).toEqual(["Reshape", "Relu", "Conv", "Reshape"]);
});

test.each([
  ["i = ArgMax<axis = 1, keepdims = 0>(x) j = Mul(i, two) k = Sub(j, one) [n] y = Gather(t, k)", ["int32"]],
  ["b = Cast<to = 9>(x) m = Cast<to = 7>(b) c = CumSum(m, one) [n] s = Add(c, one) y = Cast<to = 1>(s)", ["int32"]],
  ["i = ArgMax<axis = 1, keepdims = 0>(x) j = Mul(i, huge) [n] k = Div(j, huge) y = Gather(t, k)", ["int64"]],
  ["[n] k = Div(ids, huge) y = Gather(t, k)", ["int64"]],
  ["w = Cast<to = 7>(low) [n] k = Neg(w) y = Cast<to = 1>(k)", ["int64"]],
])("int64 becomes int32 only where it fits: %s", async (body, types) => {
  const rank = body.includes("CumSum") ? "?,?" : "?";
  const model = await modelFrom(`g (float[2,3] x, int64[1] ids, int32[1] low) => (float[${rank}] y)
    <int64 one = {1}, int64 two = {2}, int64 huge = {2000000000}, ${weight("t", [5])}> { ${body} }`);
  const feeds = {
    x: floats([2, 3], [0, 1, 5, 7, 0, 2]),
    ids: new ort.Tensor("int64", [6000000000n], [1]),
    low: new ort.Tensor("int32", [-(2 ** 31)], [1]),
  };
  const before = await runInOrt(model, feeds);
  await model.lower({ int32: true });
  expectSameResults(await run(model, feeds), before);
  const { inputs } = await model.getNode({ node: "n" });
  expect([(await model.getValue({ name: inputs.at(-1)! })).dtype]).toEqual(types);
});
