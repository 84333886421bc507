import { describe, expect, test } from "vitest";
import { expectSameResults, expectValid, floats, ort, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { declaredShapes, ints } from "../support/shapes.js";

const count = (length: number) => [...Array(length).keys()];

/** Each is a model as an exporter would write it for a given height and width. */
const exports: Record<string, (h: number, w: number) => string> = {
  "a pyramid with flattened heads": (h, w) => `g (float[1,2,${h},${w}] x) => (float[1,2,${(h * w * 5) / 4}] y)
    <${weight("k", [2, 2, 3, 3])}, ${ints("up", [1, 2, h, w])}, ${ints("fine", [1, 2, h * w])}, ${ints("coarse", [1, 2, (h * w) / 4])}> {
    small = Conv<strides = [2,2], pads = [1,1,1,1]>(x, k)
    big = Resize(small, , , up)
    sum = Add(big, x)
    a = Reshape(sum, fine)
    b = Reshape(small, coarse)
    y = Concat<axis = 2>(a, b)
  }`,
  "tokens that become an image again": (h, w) => `g (float[1,2,${h},${w}] x) => (float[1,${h},${w},2] y)
    <${ints("tokens", [1, 2, h * w])}, ${ints("image", [1, h, w, 2])}> {
    f = Reshape(x, tokens)
    t = Transpose<perm = [0,2,1]>(f)
    s = Softmax<axis = 1>(t)
    y = Reshape(s, image)
  }`,
  "space folded into channels that a weight pins": (h, w) => `g (float[1,2,${h},${w}] x) => (float[1,1,${h / 2},${w}] y)
    <${ints("cut", [1, 2, h / 2, 2, w])}, ${ints("fold", [1, 4, h / 2, w])}, ${weight("k", [1, 4, 1, 1])}> {
    c = Reshape(x, cut)
    t = Transpose<perm = [0,1,3,2,4]>(c)
    f = Reshape(t, fold)
    y = Conv(f, k)
  }`,
  "Slice ends and a constant of the image's size": (h, w) => `g (float[1,2,${h},${w}] x) => (float[1,3,${h - 1},${w}] y)
    <${ints("starts", [1])}, ${ints("ends", [h])}, ${ints("axes", [2])}, ${ints("plane", [1, 1, h - 1, w])}> {
    s = Slice(x, starts, ends, axes)
    zero = ConstantOfShape(plane)
    y = Concat<axis = 1>(s, zero)
  }`,
  "a folded grid and folded positions": (h, w) => `g (float[1,2,${h},${w}] x) => (float[1,2,${h},${w}] y)
    <float[1,1,${h},1] rows = {${count(h)}}, ${ints("positions", count(w))}, ${weight("table", [40])}> {
    learned = Gather(table, positions)
    a = Add(x, rows)
    y = Add(a, learned)
  }`,
  "a Split of joined levels": (
    h,
    w,
  ) => `g (float[1,2,${h},${w}] x) => (float[1,2,${h / 2},${w}] y) <${ints("sizes", [h, h / 2])}> {
    small = MaxPool<kernel_shape = [2,1], strides = [2,1]>(x)
    all = Concat<axis = 2>(x, small)
    e = Softmax<axis = 2>(all)
    fine, y = Split<axis = 2>(e, sizes)
  }`,
  "a pool over the whole image": (h, w) => `g (float[1,2,${h},${w}] x) => (float[1,3] y) <${weight("k", [2, 3])}> {
    p = AveragePool<kernel_shape = [${h},${w}]>(x)
    f = Flatten(p)
    y = Gemm(f, k)
  }`,
};

describe.each(Object.entries(exports))("%s", (_, exportAt) => {
  test("matches a second export at the new size", async () => {
    const [model, second] = [await modelFrom(exportAt(8, 8)), await modelFrom(exportAt(12, 20))];
    await model.setShapes({ inputs: { x: [1, 2, 12, 20] } });
    const feeds = { x: floats([1, 2, 12, 20]) };
    expectSameResults(await runInOrt(model, feeds), await runInOrt(second, feeds));
    expect(await declaredShapes(model)).toEqual(await declaredShapes(second));
  });

  test("matches exports at several sizes once every axis is dynamic", async () => {
    const model = await modelFrom(exportAt(8, 8));
    await model.setShapes({ inputs: { x: ["N", 2, "H", "W"] } });
    for (const [h, w] of [
      [8, 8],
      [16, 6],
    ] as const) {
      const feeds = { x: floats([1, 2, h, w]) };
      expectSameResults(await runInOrt(model, feeds), await runInOrt(await modelFrom(exportAt(h, w)), feeds));
    }
    expect((await runInOrt(model, { x: floats([3, 2, 4, 6]) })).y!.dims[0]).toBe(3);
  });
});

const unsure: Record<string, string> = {
  "windows that nothing pins": `<${ints("cut", [1, 4, 4])}, ${ints("back", [1, 16])}> { [culprit] w = Reshape(x, cut) \n s = Softmax(w) \n y = Reshape(s, back) }`,
  "a roll": `<${ints("zero", [0])}, ${ints("cut", [14])}, ${ints("end", [16])}, ${ints("one", [1])}> {
    [culprit] a = Slice(x, zero, cut, one) \n b = Slice(x, cut, end, one) \n y = Concat<axis = 1>(b, a) }`,
  "the last entry by its number": `<${ints("last", [15])}> { [culprit] l = Gather<axis = 1>(x, last) \n y = Sub(x, l) }`,
  "a position embedding": `<${weight("positions", [1, 16])}> { [culprit] y = Add(x, positions) }`,
  "a table of too few positions": `<${ints("positions", count(16))}, ${weight("table", [20])}> { [culprit] p = Gather(table, positions) \n y = Add(x, p) }`,
};

test.each(Object.entries(unsure))("%s is refused by name", async (_, body) => {
  const model = await modelFrom(`g (float[1,16] x) => (float[1,16] y) ${body}`);
  await expect(model.setShapes({ inputs: { x: [1, 32] } })).rejects.toThrow("'culprit'");
});

test("a size that does not halve evenly is refused, and a symbol gets a warning", async () => {
  const model = await modelFrom(exports["space folded into channels that a weight pins"]!(8, 8));
  await expect(model.setShapes({ inputs: { x: [1, 2, 9] } })).rejects.toThrow("multiple of 2");
  const { warnings } = await model.setShapes({ inputs: { x: [1, 2, "H"] } });
  expect(warnings.join()).toContain("multiple of 2");

  expect((await declaredShapes(model)).y).toEqual([1, 1, "floor(H/2)", 8]);
});

test("recorded shapes follow the input", async () => {
  const model = await modelFrom(exports["a pyramid with flattened heads"]!(8, 8));
  await model.inferShapes();
  await model.setShapes({ inputs: { x: [2, 2, 4, 6] } });
  await expectValid(model);
});

test("maps may be partial, lists short, and shapeless values get a rank", async () => {
  const model = await modelFrom(
    `g (float[] x, float[2,3] z) => (float[] y, float[2,3] v) { y = Relu(x) \n v = Relu(z) }`,
  );
  await model.setShapes({ inputs: { x: ["N", -1] }, outputs: { v: ["rows"] } });
  expect(await declaredShapes(model)).toEqual({ x: ["N", "x_1"], z: [2, 3], y: ["N", "x_1"], v: ["rows", 3] });
  await expect(model.setShapes({ inputs: { z: [2, 3, 4] } })).rejects.toThrow("2 dimensions");
  await expect(model.setShapes({ outputs: { w: [1] } })).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("an output size that contradicts the graph needs force", async () => {
  const model = await modelFrom(`g (float[2,3] x) => (float[2,3] y) { [last] y = Relu(x) }`);
  await expect(model.setShapes({ outputs: { y: [2, 4] } })).rejects.toThrow("'last'");
  await model.setShapes({ outputs: { y: [2, 4] }, force: true });
  expect((await declaredShapes(model)).y).toEqual([2, 4]);
});

test("a branch that was written for other sizes does not stop the model from loading", async () => {
  const model = await modelFrom(`g (float[1,?] x, bool flag) => (float[1,?] y) <${weight("w", [3, 2])}> {
    y = If(flag) <then_branch = t () => (float[] a) { a = Relu(x) }, else_branch = e () => (float[] b) {
      s = Shape(x)
      n = Abs(s)
      r = Reshape(x, n)
      b = MatMul(r, w)
    }>
  }`);
  await model.setShapes({ inputs: { x: [1, 4] } });
  await model.inferShapes();
  const feeds = { x: floats([1, 4], [1, -2, 3, 4]), flag: new ort.Tensor("bool", [true], []) };
  expectSameResults(await runInOrt(model, feeds), { y: floats([1, 4], [1, 0, 3, 4]) });
});

const cached = `g (float[batch,seq,2] x, float[batch,past,2] cache, float[batch,total,1] mask) => (float[batch,length,2] y, float[batch,"past+seq",2] kept) {
  kept = Concat<axis = 1>(cache, x)
  [masking] y = Mul(kept, mask)
}`;

test("setSymbols derives dependent symbols and says what stays dynamic", async () => {
  const model = await modelFrom(cached);
  const { changes } = await model.setSymbols({ values: { past: 127, seq: 1 } });
  expect(changes).toEqual(expect.arrayContaining(["Derived 'total' = 128.", "Still dynamic: 'batch'."]));
  await model.setSymbols({ values: { batch: "N" } });
  expect(await declaredShapes(model)).toMatchObject({ mask: ["N", 128, 1], y: ["N", 128, 2], kept: ["N", 128, 2] });
  await expectValid(model);
});

test("setSymbols refuses sizes that disagree, and names that the model lacks", async () => {
  const model = await modelFrom(cached);
  await expect(model.setSymbols({ values: { past: 3, seq: 1, total: 9 } })).rejects.toThrow("'masking'");
  await expect(model.setSymbols({ values: { length: 9 } })).rejects.toThrow("'length' cannot be 9");
  await expect(model.setSymbols({ values: { sequ: 1 } })).rejects.toThrow("Did you mean 'seq'?");
});

test("setSymbols reaches subgraphs and the results of unknown operators", async () => {
  const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "custom": 1]>
    g (float[rows] x, bool flag) => (float["2*rows"] y) {
      y = If(flag) <then_branch = t () => (float["2*rows"] a) { a = custom.Twice(x) }, else_branch = e () => (float["2*rows"] b) { b = custom.Twice(x) }>
    }`);
  await model.setSymbols({ values: { rows: 4 } });
  expect((await declaredShapes(model)).y).toEqual([8]);
  expect(new TextDecoder().decode(await model.toBytes())).not.toContain("rows");
});

test("an input that a node defines again is refused", async () => {
  const model = await modelFrom("g (float[1,3] x, float[1,3] z) => (float[1,3] y) { x = Relu(z) y = Neg(x) }");
  await expect(model.setShapes({ inputs: { x: [2, 3] } })).rejects.toMatchObject({ code: "BAD_MODEL" });
});
