import { describe, expect, test } from "vitest";
import { expectSameResults, expectValid, type Feeds, floats, runInOrt } from "../support/judges.js";
import { modelFrom, randomNumbers, weight } from "../support/models.js";
import { declaredShapes, expectRunsAsBatch, indices, ints } from "../support/shapes.js";

interface Case {
  text: string;
  feeds?: (seed: number) => Feeds;
  opset?: number;
}

const zeros = (name: string, shape: number[]) =>
  `float[${shape}] ${name} = {${new Array(shape.reduce((a, b) => a * b)).fill(0)}}`;

/** Feeds for a model whose only input is the float tensor that its text declares first. */
function feedsFor({ text, feeds }: Case): (seed: number) => Feeds {
  const shape = /\(float\[([\d,]+)\] x/.exec(text)![1]!.split(",").map(Number);
  return feeds ?? ((seed) => ({ x: floats(shape, undefined, seed * 101) }));
}

const flattenAndProject = `g (float[1,2,3] x) => (float[1,4] y) <${ints("s", [1, 6])}, ${weight("w", [6, 4])}> {
  [flatten] f = Reshape(x, s)
  [project] y = MatMul(f, w)
}`;

const batches: Record<string, Case> = {
  "a Reshape before a weight": { text: flattenAndProject },
  "heads merged behind the batch of a sequence-first layout": {
    text: `g (float[1,3,4] x) => (float[1,3,4] y)
      <${ints("heads", [3, 2, 2])}, ${ints("rows", [3, 4])}, ${ints("back", [3, 1, 4])}, ${weight("w", [4, 4])}> {
      t = Transpose<perm = [1,0,2]>(x)
      h = Reshape<allowzero = 1>(t, heads)
      q = Transpose<perm = [1,0,2]>(h)
      k = Transpose<perm = [1,2,0]>(h)
      scores = MatMul(q, k)
      p = Softmax(scores)
      o = MatMul(p, q)
      u = Transpose<perm = [1,0,2]>(o)
      r = Reshape(u, rows)
      m = Gemm(r, w)
      b = Reshape(m, back)
      y = Transpose<perm = [1,0,2]>(b)
    }`,
  },
  "a target that a weight's Reshape shares, in a Constant node": {
    text: `g (float[1,2,2] x) => (float[1,4] y) <${weight("w", [2, 2])}> {
      s = Constant<value_ints = [1, 4]>()
      a = Reshape(x, s)
      b = Reshape(w, s)
      y = Add(a, b)
    }`,
  },
  "a class token": {
    text: `g (float[1,3,2] x) => (float[1,4,2] y) <${weight("token", [1, 1, 2])}> { y = Concat<axis = 1>(token, x) }`,
  },
  "a class token at opset 7": {
    opset: 7,
    text: `g (float[1,3,2] x) => (float[1,4,2] y) <${weight("token", [1, 1, 2])}> { y = Concat<axis = 1>(token, x) }`,
  },
  "Expand, Tile and ConstantOfShape": {
    text: `g (float[1,2] x) => (float[1,8] y) <${weight("w", [1, 1])}, ${ints("s", [1, 2])}> {
      a = Expand(w, s)
      b = Tile(w, s)
      c = ConstantOfShape(s)
      y = Concat<axis = 1>(a, b, c, x)
    }`,
  },
  "an LSTM's first state": {
    text: `g (float[1,3,2] x) => (float[1,1,2] y) <${weight("w", [1, 8, 2])}, ${weight("r", [1, 8, 2], 2)}, ${weight("h", [1, 1, 2], 3)}> {
      t = Transpose<perm = [1,0,2]>(x)
      all, last = LSTM<hidden_size = 2>(t, w, r, , , h, h)
      y = Transpose<perm = [1,0,2]>(last)
    }`,
  },
  "a mask for each window, with the batch merged into the windows": {
    text: `g (float[1,4,2] x) => (float[1,4,2] y) <${ints("windows", [2, 2, 2])}, ${ints("back", [1, 4, 2])}, ${weight("mask", [2, 2, 2])}> {
      w = Reshape(x, windows)
      m = Add(w, mask)
      y = Reshape(m, back)
    }`,
  },
  "a mask that was broadcast over the heads": {
    text: `g (float[1,2,3] x) => (float[1,2,3] y) <${ints("heads", [2, 1, 3])}, ${ints("back", [1, 2, 3])}, ${ints("one", [1])}> {
      mask = ReduceMax(x, one)
      h = Reshape(x, heads)
      m = Sub(h, mask)
      y = Reshape(m, back)
    }`,
  },
  "Resize sizes and Slice ends": {
    text: `g (float[1,1,2,2] x) => (float[1,1,3,4] y) <${ints("sizes", [1, 1, 4, 4])}, ${ints("starts", [0, 0, 1])}, ${ints("ends", [1, 1, 4])}> {
      big = Resize(x, , , sizes)
      y = Slice(big, starts, ends)
    }`,
  },
  "two passes joined along the batch and split again": {
    text: `g (float[1,3] x) => (float[1,3] y) <${ints("sizes", [1, 1])}> {
      n = Neg(x)
      both = Concat<axis = 0>(x, n)
      e = Exp(both)
      a, b = Split(e, sizes)
      y = Sub(a, b)
    }`,
  },
  "a Squeeze without axes": {
    text: `g (float[1,3,1,1] x) => (float[2] y) <${weight("w", [3, 2])}> { s = Squeeze(x) \n y = MatMul(s, w) }`,
  },
  "a batch axis that is dropped and put back": {
    text: `g (float[1,2,3] x) => (float[1,3,2] y) <${ints("zero", [0], [])}, ${ints("axes", [0])}> {
      item = Gather(x, zero)
      t = Transpose(item)
      y = Unsqueeze(t, axes)
    }`,
  },
  "a Transpose that an optimizer wrote as a Reshape": {
    text: `g (float[1,3,2] x) => (float[1,3,2] y)
      <${weight("w", [1, 2, 2])}, ${weight("r", [1, 2, 2], 2)}, ${ints("steps", [3, 1, 2])}, ${ints("back", [1, 3, 2])}> {
      t = Reshape(x, steps)
      all = RNN<hidden_size = 2>(t, w, r)
      y = Reshape(all, back)
    }`,
  },
  "a folded index table": {
    text: `g (float[1,3] x) => (float[1,2] y) <${ints("table", [0, 2, -1, 0], [1, 2, 2])}> { y = GatherND(x, table) }`,
  },
  "indices into the flattened batch, negative ones too": {
    text: `g (float[1,3,2] x, int64[1] i) => (float[1,2] y) { f = Flatten<axis = 2>(x) \n y = Gather(f, i) }`,
    feeds: (seed) => ({ x: floats([1, 3, 2], undefined, seed), i: indices([1], -3, seed === 2 ? -1 : 3, seed) }),
  },
  "a ScatterND with fixed indices": {
    text: `g (float[1,3] x) => (float[1,3] y) <${ints("at", [0, 1], [1, 1, 2])}> {
      m = ReduceMax<keepdims = 1, axes = [1]>(x)
      y = ScatterND(x, at, m)
    }`,
    opset: 17,
  },
  "the branches of an If": {
    text: `g (float[1,2,2] x) => (float[1,4] y) <${ints("s", [1, 4])}, bool flag = {1}> {
      y = If(flag) <then_branch = t () => (float[1,4] a) { a = Reshape(x, s) }, else_branch = e () => (float[1,4] b) { b = Flatten(x) }>
    }`,
  },
  "a Loop that starts from a constant": {
    text: `g (float[1,2,2] x) => (float[1,4] y) <${ints("s", [1, 4])}, ${ints("n", [3], [])}, bool go = {1}, ${zeros("start", [1, 4])}> {
      y = Loop(n, go, start) <body = b (int64 i, bool c, float[1,4] sum) => (bool more, float[1,4] next) {
        more = Identity(c)
        flat = Reshape(x, s)
        next = Add(sum, flat)
      }>
    }`,
  },
  "a Scan that starts from a constant": {
    text: `g (float[1,4,2] x) => (float[1,2] y) <${zeros("start", [1, 2])}> {
      y = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [1], body = b (float[1,2] sum, float[1,2] row) => (float[1,2] next) {
        next = Add(sum, row)
      }>
    }`,
  },
  "scales along an axis, once the batch axis is squeezed away": {
    text: `g (float[1,3,3] x) => (float[1,3,3] y) <${ints("zero", [0])}, float[3] s = {0.02,0.5,2}, int8[3] p = {0,0,0}> {
      a = Squeeze(x, zero)
      q = QuantizeLinear<axis = 1>(a, s, p)
      d = DequantizeLinear<axis = 1>(q, s, p)
      y = Unsqueeze(d, zero)
    }`,
  },
  "a Reshape within a function": {
    text: `<ir_version: 9, opset_import: ["": 18, "local": 1]>
      g (float[1,2,2] x) => (float[1,4] y) { y = local.flat(x) }
      <domain: "local", opset_import: ["": 18]> flat (a) => (b) { s = Constant<value_ints = [1, 4]>() \n b = Reshape(a, s) }`,
  },
  "an export at batch 2": {
    text: `g (float[2,3,2] x) => (float[2,2,2] y) <${zeros("token", [2, 1, 2])}, ${ints("s", [4, 2, 2])}, ${ints("back", [2, 2, 2, 2])}, ${ints("table", [0, 1, 1, 1], [2, 2])}> {
      c = Concat<axis = 1>(token, x)
      h = Reshape(c, s)
      e = Softmax<axis = 1>(h)
      b = Reshape(e, back)
      y = GatherND(b, table)
    }`,
  },
};

describe.each(Object.entries(batches))("%s", (_, item) => {
  const first = feedsFor(item)(1).x!.dims[0]!;

  test("follows a dynamic batch, and then a fixed one", async () => {
    const model = await modelFrom(item.text, item);
    const original = await model.toBytes();
    await model.setDim({});
    expect((await declaredShapes(model)).y).toHaveProperty("0", "N");
    await expectRunsAsBatch(model, original, feedsFor(item), 3);
    await expectRunsAsBatch(model, original, feedsFor(item), 1);
    await model.setDim({ dim: 2 * first });
    expect((await declaredShapes(model)).y).toHaveProperty("0", 2 * first);
    await expectRunsAsBatch(model, original, feedsFor(item), 2);
    await model.undo();
    await model.undo();
    expect(await model.toBytes()).toEqual(original);
  });

  test("follows another fixed batch, and then a dynamic one", async () => {
    const model = await modelFrom(item.text, item);
    const original = await model.toBytes();
    await model.setDim({ dim: 3 * first });
    await expectRunsAsBatch(model, original, feedsFor(item), 3);
    await model.setDim({ dim: "batch" });
    await expectRunsAsBatch(model, original, feedsFor(item), 4);
  });
});

const refusals: Record<string, string> = {
  "a mean over every axis": `[culprit] m = ReduceMean(x) \n y = Sub(x, m)`,
  "a Softmax along the batch": `[culprit] y = Softmax<axis = 0>(x)`,
  "a product of the batch with itself": `t = Transpose(x) \n [culprit] g = MatMul(t, x) \n y = MatMul(x, g)`,
  "a division by the batch size": `n = Shape<end = 1>(x) \n f = Cast<to = 1>(n) \n [culprit] y = Div(x, f)`,
  "a row that is broadcast to as many rows as there will be items": `s = Constant<value_ints = [3, 3]>() \n [culprit] e = Expand(x, s) \n y = Relu(e)`,
  "a shared quantization range": `[culprit] q, scale, zero = DynamicQuantizeLinear(x) \n y = DequantizeLinear(q, scale, zero)`,
  "a bound of a Clip for each item": `one = Constant<value_ints = [1]>() \n top = ReduceMax<keepdims = 0>(x, one) \n [culprit] y = Clip(x, , top)`,
  "an unknown operator": `[culprit] y = custom.Mystery(x)`,
};

test.each(Object.entries(refusals))("%s is refused by name, and nothing changes", async (_, nodes) => {
  const model = await modelFrom(
    `<ir_version: 9, opset_import: ["": 18, "custom": 1]> g (float[1,3] x) => (float[?,3] y) { ${nodes} }`,
  );
  const before = await model.toBytes();
  for (const dim of ["N", 3]) await expect(model.setDim({ dim })).rejects.toThrow("'culprit'");
  expect(await model.toBytes()).toEqual(before);
});

test("a weight pins a size, and force changes only the declaration", async () => {
  const model = await modelFrom(flattenAndProject);
  await expect(model.setDim({ axis: 1, dim: 5 })).rejects.toMatchObject({
    code: "SHAPE_MISMATCH",
    message: expect.stringMatching(/'project'.*'w'/),
  });
  const { changes } = await model.setDim({ axis: 1, dim: 5, force: true });
  expect(changes).toEqual(["Input 'x' is now float32[1,5,3] (was float32[1,2,3])."]);
});

test("the report lists every change, and the result passes ONNX's strict check", async () => {
  const model = await modelFrom(flattenAndProject);
  await model.inferShapes();
  expect((await model.setDim({})).changes).toEqual([
    "Set the shape of Reshape node 'flatten' to [-1,6] (was [1,6]).",
    "Input 'x' is now float32[N,2,3] (was float32[1,2,3]).",
    "Output 'y' is now float32[N,4] (was float32[1,4]).",
  ]);
  await expectValid(model);
});

test("only inputs with the same dimension change, unless they are listed", async () => {
  const text = `g (float[1,3] x, float[3] b, float[1,3] z) => (float[1,3] y) { s = Add(x, b) \n y = Mul(s, z) }`;
  const [all, one] = [await modelFrom(text), await modelFrom(text)];
  await all.setDim({ dim: -1 });
  expect(await declaredShapes(all)).toEqual({ x: ["x_0", 3], b: [3], z: ["x_0", 3], y: ["x_0", 3] });
  await one.setDim({ inputs: ["z"] });
  expect(await declaredShapes(one)).toEqual({ x: [1, 3], b: [3], z: ["N", 3], y: ["N", 3] });
  await expect(one.setDim({ inputs: ["zz"] })).rejects.toThrow("Did you mean 'z'?");
  await expect(one.setDim({ axis: 2 })).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
});

test("time steps may mix when that is asked for", async () => {
  const text = (steps: number) =>
    `g (float[${steps},2] x) => (float[${steps},2] y) <${ints("axis", [0], [])}> { y = CumSum(x, axis) }`;
  const model = await modelFrom(text(1));
  await expect(model.setDim({ dim: 4 })).rejects.toThrow("allowMixing");
  await model.setDim({ dim: 4, allowMixing: true });
  expect(await model.toBytes()).toEqual(await (await modelFrom(text(4))).toBytes());
});

test("a dynamic axis cannot be fixed at a size that the graph rules out", async () => {
  const model = await modelFrom(flattenAndProject.replace("float[1,2,3] x", "float[N,2,3] x"));
  await expect(model.setDim({ dim: 3 })).rejects.toThrow("'flatten'");
});

test("random chains of Reshape, Transpose and Softmax are right or refused", async () => {
  const layouts = [[1, 2, 3, 4], [6, 4], [2, 1, 12], [24], [4, 3, 2], [1, 24], [3, 8, 1], [2, 2, 6]];
  const numbers = randomNumbers(2000, 11).values();
  const pick = (count: number) => Math.floor(((numbers.next().value! + 1) / 2.001) * count);
  let accepted = 0;
  for (let round = 0; round < 60; round++) {
    const constants = [ints("last", [1, 24])];
    const nodes = ["v0 = Identity(x)"];
    for (let step = 0; step < 3; step++) {
      const layout = layouts[pick(layouts.length)]!;
      const perm = [...layout.keys()]
        .map((axis) => [pick(100), axis])
        .sort(([a], [b]) => a! - b!)
        .map(([, axis]) => axis);
      constants.push(ints(`s${step}`, layout));
      nodes.push(`r${step} = Reshape(v${step}, s${step})`, `t${step} = Transpose<perm = [${perm}]>(r${step})`);
      nodes.push(`v${step + 1} = Softmax<axis = ${pick(layout.length)}>(t${step})`);
    }
    const model = await modelFrom(
      `g (float[1,24] x) => (float[1,24] y) <${constants}> { ${nodes.join("\n")} \n y = Reshape(v3, last) }`,
    );
    const original = await model.toBytes();
    const failure: unknown = await model.setDim({}).then(
      () => undefined,
      (error: unknown) => error,
    );
    if (failure) expect(failure).toMatchObject({ code: "CHANGES_RESULT" });
    else await expectRunsAsBatch(model, original, (seed) => ({ x: floats([1, 24], undefined, seed) }), 3);
    if (!failure) accepted++;
  }
  expect(accepted).toBeGreaterThan(5);
});

test("a state that is fed needs its own batch axis", async () => {
  const model = await modelFrom(`g (float[1,2] x, float[2,1,2] state) => (float[3,1,2] y) <${ints("zero", [0])}> {
    u = Unsqueeze(x, zero)
    y = Concat<axis = 0>(u, state)
  }`);
  await expect(model.setDim({})).rejects.toThrow("input 'state'");
  await model.setShapes({ inputs: { x: ["N"], state: [2, "N"] } });
  expect((await declaredShapes(model)).y).toEqual([3, "N", 2]);
  const feeds = { x: floats([2, 2], [1, 2, 3, 4]), state: floats([2, 2, 2], [5, 6, 7, 8, 9, 10, 11, 12]) };
  expectSameResults(await runInOrt(model, feeds), { y: floats([3, 2, 2], [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]) });
});
