import type { Model } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { expectSameResults, type Feeds, floats } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { expectRefusal, flag, numbers, opTypes, runnerWithChecker } from "../support/surgery.js";

const run = runnerWithChecker();

async function keepsResults<Report>(model: Model, feeds: Feeds, edit: () => Promise<Report>): Promise<Report> {
  const expected = await run(model, feeds);
  const report = await edit();
  expectSameResults(await run(model, feeds), expected);
  return report;
}

/** Every size is dynamic, so a rewrite can rely on none. */
function anyOfRank(rank: number, stem = "d"): string {
  return rank === 0 ? "float" : `float[${Array.from({ length: rank }, (_, axis) => `${stem}${axis}`).join(",")}]`;
}

describe("matmulToConv", () => {
  const cases = [[4], [2, 4], [2, 3, 4], [2, 3, 5, 4], [2, 1, 3, 2, 4]].flatMap((shape) =>
    [8, 11, 18].map((opset) => ({ shape, opset })),
  );
  test.each(cases)("data $shape at opset $opset", async ({ shape, opset }) => {
    const text = `g (${anyOfRank(shape.length)} x) => (${anyOfRank(shape.length, "e")} y) <${weight("w", [4, 6])}> { y = MatMul(x, w) }`;
    const model = await modelFrom(text, { opset });
    const { nodes } = await keepsResults(model, { x: floats(shape) }, () => model.matmulToConv());
    expect(await model.getNode({ node: nodes[0]! })).toMatchObject({ opType: "Conv" });
    expect((await model.getConstant({ name: "w" })).shape).toEqual([6, 4, 1, 1]);
  });

  test("a shared weight is converted once, and its other readers keep it", async () => {
    const model =
      await modelFrom(`g (float[2,4] x, bool flag) => (float[2,4] y, float[4,4] z) <${weight("w", [4, 4])}> {
      a = MatMul(x, w)  z = Neg(w)
      y = If(flag) <then_branch = t () => (float[2,4] p) { p = MatMul(a, w) },
                    else_branch = e () => (float[2,4] q) { turned = Transpose(w)  q = MatMul(a, turned) }>
    }`);
    await keepsResults(model, { x: floats([2, 4]), flag: flag(false) }, () => model.matmulToConv());
    const convs = (await model.findNodes({ opType: "Conv" })).nodes;
    expect(convs.map(({ inputs }) => inputs[1])).toEqual(["w_conv", "w_conv", "turned"]);
  });

  test("in IR 3 the new constants are inputs too", async () => {
    const text = `g (float[2,3,4] x, float[4,6] w) => (float[2,3,6] y) <${weight("w", [4, 6])}> { y = MatMul(x, w) }`;
    const model = await modelFrom(text, { opset: 8, ir: 3 });
    await keepsResults(model, { x: floats([2, 3, 4]) }, () => model.matmulToConv());
    expect(await opTypes(model)).toContain("Conv");
  });

  test("data that is NCHW gets the Conv alone", async () => {
    const model = await modelFrom(
      "g (float[1,2,1,2] x) => (float[1,2,1,1] y) <float[2,1] w = {1, 10}> { y = MatMul(x, w) }",
    );
    await model.matmulToConv({ dataIsNchw: true });
    expect(await opTypes(model)).toEqual(["Conv"]);
    expect(numbers((await run(model, { x: floats([1, 2, 1, 2], [1, 2, 3, 4]) })).y)).toEqual([31, 42]);
  });

  test("a node that does not qualify is left, or refused if it was named", async () => {
    const model =
      await modelFrom(`g (int32[1,2] x, float[2,2] z) => (int32[1,1] y, float[2,2] s) <int32[2,1] w = {1, 2}> {
      [whole] y = MatMul(x, w)  [square] s = MatMul(z, z)
    }`);
    expect((await model.matmulToConv()).nodes).toEqual([]);
    await expectRefusal(model, () => model.matmulToConv({ nodes: ["whole"] }), "UNSUPPORTED", "int32");
    await expectRefusal(model, () => model.matmulToConv({ nodes: ["square"] }), "UNSUPPORTED", "'square'");
  });
});

describe("matmulToEinsum", () => {
  const shapes = [
    [[3], [3]],
    [[3], [2, 3, 4]],
    [[2, 5, 3], [3]],
    [
      [2, 3],
      [3, 4],
    ],
    [
      [2, 5, 3],
      [3, 4],
    ],
    [
      [2, 1, 5, 3],
      [1, 6, 3, 4],
    ],
    [
      [1, 5, 3],
      [2, 6, 3, 4],
    ],
  ] as [number[], number[]][];
  const cases = shapes.flatMap(([a, b]) => [true, false].map((fixed) => ({ a, b, fixed })));
  test.each(cases)("$a times $b, fixed sizes: $fixed", async ({ a, b, fixed }) => {
    const type = (shape: number[], stem: string): string =>
      fixed ? `float[${shape.join()}]` : anyOfRank(shape.length, stem);
    const rank = Math.max(a.length, b.length, 2) - Number(a.length === 1) - Number(b.length === 1);
    const model = await modelFrom(
      `g (${type(a, "a")} a, ${type(b, "b")} b) => (${anyOfRank(rank)} y) { y = MatMul(a, b) }`,
    );
    await keepsResults(model, { a: floats(a), b: floats(b, undefined, 3) }, () => model.matmulToEinsum());
    expect(await opTypes(model)).toEqual(["Einsum"]);
  });

  const product = "g (float[2,2] a, float[2,2] b) => (float[2,2] y) { [p] y = MatMul(a, b) }";

  test("a given equation is used, if it fits the ranks", async () => {
    const model = await modelFrom(product);
    await expectRefusal(
      model,
      () => model.matmulToEinsum({ nodes: ["p"], equations: "bij,jk->bik" }),
      "UNSUPPORTED",
      "rank 2",
    );
    await model.matmulToEinsum({ nodes: ["p"], equations: ["ij,kj->ik"] });
    const a = floats([2, 2], [1, 2, 3, 4]);
    expect(numbers((await run(model, { a, b: a })).y)).toEqual([5, 11, 11, 25]);
  });

  test("below opset 12 it says so", async () => {
    const model = await modelFrom(product, { opset: 11 });
    await expectRefusal(model, () => model.matmulToEinsum(), "UNSUPPORTED", "opset 12");
  });
});

describe("gemmToConv", () => {
  const biases = [undefined, [], [5], [1, 5], [3, 1], [3, 5]];
  const cases = biases.flatMap((bias, index) =>
    [true, false].map((fed) => ({ bias, fed, transA: index % 2, transB: (index >> 1) % 2 })),
  );
  test.each(cases)("%j", async ({ bias, fed, transA, transB }) => {
    const [a, b] = [transA ? [4, 3] : [3, 4], transB ? [5, 4] : [4, 5]];
    const operands = Object.entries(bias ? { b, c: bias } : { b });
    const inputs = fed ? operands.map(([name, shape]) => `, ${weight(name, shape).split("=")[0]}`).join("") : "";
    const constants = fed ? "" : `<${operands.map(([name, shape]) => weight(name, shape)).join()}>`;
    const model = await modelFrom(`g (float[${a.join()}] a${inputs}) => (float[3,5] y) ${constants} {
      y = Gemm<alpha = 0.5, beta = 2.0, transA = ${transA}, transB = ${transB}>(a, b${bias ? ", c" : ""})
    }`);
    await keepsResults(model, { a: floats(a), b: floats(b), c: floats(bias ?? []) }, () => model.gemmToConv());
    expect(await opTypes(model)).not.toContain("Gemm");
  });

  const head = (flatten: string): string => `g (float[N,2,3,4] x) => (float[N,2] y)
    <${weight("w", [5, 24])}, ${weight("c", [5])}, ${weight("v", [5, 2])}, int64[2] flat = {-1, 24}> {
      ${flatten}  [first] h = Gemm<transB = 1>(a, w, c)  y = Gemm(h, v)
    }`;
  test.each([
    "a = Flatten(x)",
    "a = Reshape(x, flat)",
    "last = Transpose<perm = [0, 2, 3, 1]>(x)  a = Reshape(last, flat)",
  ])("the Conv reads the feature map in place of %s", async (flatten) => {
    const model = await modelFrom(head(flatten));
    await keepsResults(model, { x: floats([2, 2, 3, 4]) }, () => model.gemmToConv());
    expect(await opTypes(model)).toEqual(["Conv", "Conv", "Flatten"]);
    expect((await model.getConstant({ name: "w" })).shape).toEqual([5, 2, 3, 4]);
  });

  test("a given kernel must fit the weight", async () => {
    const model = await modelFrom(head("a = Flatten(x)"));
    await expectRefusal(
      model,
      () => model.gemmToConv({ nodes: ["first"], kernel: [3, 3, 2, 5] }),
      "UNSUPPORTED",
      "24 inputs",
    );
    await keepsResults(model, { x: floats([2, 2, 3, 4]) }, () =>
      model.gemmToConv({ nodes: ["first"], kernel: [2, 2, 6, 5] }),
    );
    expect((await model.getConstant({ name: "w" })).shape).toEqual([5, 6, 2, 2]);
  });

  test("a function serves calls with weights of different sizes", async () => {
    const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "local": 1]>
      g (float[3,4] x) => (float[3,2] y) <${weight("w", [5, 4])}, ${weight("c", [5])}, ${weight("v", [2, 5])}, ${weight("d", [2])}> {
        h = local.Linear<gain = 2.0>(x, w, c)  y = local.Linear<gain = 2.0>(h, v, d)
      }
      <domain: "local", opset_import: ["": 18]> Linear <gain> (p, q, r) => (s) { s = Gemm<transB = 1, alpha: float = @gain>(p, q, r) }`);
    await model.setAttribute({ node: { output: "h" }, name: "gain", value: 3 });
    expect((await model.gemmToConv()).changes.join()).toContain("differ between the calls");
    await model.setAttribute({ node: { output: "y" }, name: "gain", value: 3 });
    await keepsResults(model, { x: floats([3, 4]) }, () => model.gemmToConv());
    expect(await opTypes(model)).toContain("Conv");
  });
});

describe("transposes, slices and concats", () => {
  const chain = "g (float[1,4,2] x) => (float[1,4,2] y) { [relu] a = Relu(x)  [neg] y = Neg(a) }";
  const x = floats([1, 4, 2], [1, 2, 3, 4, 5, 6, 7, 8]);

  test("a pair goes around a node that makes an output", async () => {
    const model = await modelFrom(chain);
    await expectRefusal(
      model,
      () => model.insertTransposePair({ node: "neg", permBefore: [1, 0] }),
      "SHAPE_MISMATCH",
      "'a'",
    );
    const report = await keepsResults(model, { x }, () =>
      model.insertTransposePair({ node: "neg", permBefore: [2, 0, 1] }),
    );
    expect(report.nodes).toHaveLength(2);
    expect((await model.getValue({ name: report.outputs[0]! })).shape).toEqual([2, 1, 4]);
  });

  test.each([9, 18])("slices are joined along another axis at opset %i", async (opset) => {
    const model = await modelFrom(chain, { opset });
    const edge = { after: "relu", before: "neg", sliceAxis: -2 };
    await expectRefusal(
      model,
      () => model.insertSlicesConcat({ ...edge, count: 3, size: 2 }),
      "SHAPE_MISMATCH",
      "4 entries",
    );
    await model.insertSlicesConcat({ ...edge, count: 2, concatAxis: 2 });
    const { y } = await run(model, { x });
    expect([y!.dims, numbers(y)]).toEqual([
      [1, 2, 4],
      [-1, -2, -5, -6, -3, -4, -7, -8],
    ]);
  });

  test("slices are joined in the order given", async () => {
    const model = await modelFrom(chain);
    const { nodes, outputs } = await model.insertSlices({ after: "relu", axis: 1, count: 2 });
    const mismatched = { values: [outputs[0]!, "x"], before: "neg", axis: 2 };
    await expectRefusal(model, () => model.insertConcat(mismatched), "SHAPE_MISMATCH", "'x'");
    await model.insertConcat({ nodes: nodes.reverse(), before: "neg", axis: 1 });
    expect(numbers((await run(model, { x })).y)).toEqual([-5, -6, -7, -8, -1, -2, -3, -4]);
  });
});
