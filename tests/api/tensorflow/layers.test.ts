import { describe, expect, test } from "vitest";
import { expectValid } from "../../support/judges.js";
import { convert, expectResults, operatorsOf } from "./conversion.js";
import { attr, GraphWriter } from "../../support/graph_writer.js";
import {
  at,
  conv2d,
  conv2dTranspose,
  type Dense,
  type Four,
  map,
  pool,
  sample,
  type Sliding,
  tabulate,
  total,
} from "./reference.js";

const x = sample([2, 7, 8, 4]);
const same: Sliding = { stride: 1, dilation: 1, padding: "SAME" };
const slidings = (["SAME", "VALID"] as const).flatMap((padding) =>
  [1, 2, 3].map((stride) => ({ ...same, padding, stride })),
);
const attrsOf = ({ stride, dilation, padding }: Sliding) => ({
  strides: [1, stride, stride, 1],
  dilations: [1, dilation, dilation, 1],
  padding,
});
const reshaped = ({ data }: Dense, shape: number[]): Dense => ({ shape, data });

describe.each([{ shape: x.shape }, { shape: [-1, -1, -1, 4] }])("on an input of $shape", ({ shape }) => {
  test("plain, grouped, depthwise and dilated convolutions", async () => {
    const g = new GraphWriter();
    g.input("x", shape);
    const expected: Record<string, Dense> = {};
    for (const sliding of [...slidings, { ...same, dilation: 2 }]) {
      for (const filter of [sample([3, 2, 4, 3]), sample([3, 3, 2, 6])]) {
        expected[g.op("Conv2D", ["x", g.floats(filter)], attrsOf(sliding))] = conv2d(x, filter, sliding);
      }
      const filter = sample([3, 3, 4, 2]);
      const depthwise = g.op("DepthwiseConv2dNative", ["x", g.floats(filter)], attrsOf(sliding));
      expected[depthwise] = conv2d(x, reshaped(filter, [3, 3, 1, 8]), sliding);
    }
    await expectResults(g, { x }, expected);
  });

  test("pooling leaves padding out of its windows", async () => {
    const g = new GraphWriter();
    g.input("x", shape);
    const expected: Record<string, Dense> = {};
    for (const sliding of slidings) {
      const attrs = { ...attrsOf(sliding), ksize: [1, 3, 3, 1] };
      expected[g.op("MaxPool", ["x"], attrs)] = pool(x, 3, sliding, (values) => Math.max(...values));
      expected[g.op("AvgPool", ["x"], attrs)] = pool(x, 3, sliding, (values) => total(values) / values.length);
    }
    await expectResults(g, { x }, expected);
  });

  test("a convolution between SpaceToBatchND and BatchToSpaceND becomes one dilated Conv", async () => {
    const g = new GraphWriter();
    const filter = sample([3, 3, 4, 2]);
    const batched = g.op("SpaceToBatchND", [
      g.input("x", shape),
      g.ints([2, 2]),
      g.ints([
        [2, 3],
        [2, 2],
      ]),
    ]);
    const conv = g.op("Conv2D", [batched, g.floats(filter)], attrsOf({ ...same, padding: "VALID" }));
    const restore = (from: string) =>
      g.op("BatchToSpaceND", [
        from,
        g.ints([2, 2]),
        g.ints([
          [0, 1],
          [0, 0],
        ]),
      ]);
    const dilated = conv2d(x, filter, { ...same, dilation: 2 });
    const model = await expectResults(g, { x }, { [restore(conv)]: dilated });
    expect(await operatorsOf(model)).toEqual(["Transpose", "Conv", "Transpose"]);
    await expectResults(g, { x }, { [restore(g.op("Abs", [conv]))]: map(dilated, Math.abs) });
  });

  test("resizing picks TensorFlow's pixels in each alignment", async () => {
    const g = new GraphWriter();
    g.input("x", shape);
    const expected: Record<string, Dense> = {};
    for (const [height, width] of [
      [14, 16],
      [5, 13],
    ] as const) {
      for (const mode of ["legacy", "align_corners", "half_pixel_centers"]) {
        const source = (i: number, from: number, to: number) =>
          mode === "align_corners"
            ? (i * (from - 1)) / (to - 1)
            : mode === "legacy"
              ? (i * from) / to
              : ((i + 0.5) * from) / to - 0.5;
        const nearest = (position: number) => (mode === "legacy" ? Math.floor(position) : Math.round(position));
        const weight = (position: number, pixel: number, size: number) =>
          Math.max(1 - Math.abs(Math.min(Math.max(position, 0), size - 1) - pixel), 0);
        const resize = (op: string) => g.op(op, ["x", g.ints([height, width])], { [mode]: true });
        expected[resize("ResizeNearestNeighbor")] = tabulate([2, height, width, 4], ([n, i, j, c]) =>
          at(x, n, nearest(source(i, 7, height)), nearest(source(j, 8, width)), c),
        );
        expected[resize("ResizeBilinear")] = tabulate([2, height, width, 4], ([n, i, j, c]) =>
          total(
            tabulate(
              [7, 8],
              ([h, w]) => at(x, n, h, w, c) * weight(source(i, 7, height), h, 7) * weight(source(j, 8, width), w, 8),
            ).data,
          ),
        );
      }
    }
    await expectResults(g, { x }, expected);
  });
});

test("transposed convolutions, for every size that gives the same input", async () => {
  const g = new GraphWriter();
  const y = sample([1, 3, 3, 2]);
  g.input("y", y.shape);
  const expected: Record<string, Dense> = {};
  const cases = [
    [3, "SAME", 5, 6],
    [4, "SAME", 6, 5],
    [1, "SAME", 5, 6],
    [3, "VALID", 7, 8],
  ] as const;
  for (const [kernel, padding, height, width] of cases) {
    const filter = sample([kernel, kernel, 3, 2]);
    const shape: Four = [1, height, width, 3];
    const sliding = { ...same, stride: 2, padding };
    const node = g.op("Conv2DBackpropInput", [g.ints(shape), g.floats(filter), "y"], attrsOf(sliding));
    expected[node] = conv2dTranspose(shape, filter, y, sliding);
  }
  await expectResults(g, { y }, expected);
});

test("a dilated 1-D convolution", async () => {
  const g = new GraphWriter();
  const [signal, filter] = [sample([2, 9, 4]), sample([1, 3, 4, 5])];
  const batched = g.op("SpaceToBatchND", [g.input("x", [-1, 9, 4]), g.ints([3]), g.ints([[3, 3]])]);
  const image = g.op("ExpandDims", [batched, g.ints(-3)]);
  const conv = g.op("Conv2D", [image, g.floats(filter)], attrsOf({ ...same, padding: "VALID" }));
  const y = g.op("BatchToSpaceND", [g.op("Squeeze", [conv], { squeeze_dims: [-3] }), g.ints([3]), g.ints([[0, 0]])]);
  const expected = conv2d(reshaped(signal, [2, 1, 9, 4]), filter, { ...same, dilation: 3 });
  const model = await expectResults(g, { x: signal }, { [y]: reshaped(expected, [2, 9, 5]) });
  expect((await operatorsOf(model)).filter((op) => op === "Transpose")).toHaveLength(2);
});

test("batch normalization uses the batch's own statistics unless is_training is false", async () => {
  const g = new GraphWriter();
  const [scale, offset, mean, variance] = [
    sample([4], 1),
    sample([4], 9),
    sample([4], 20),
    map(sample([4], 30), Math.abs),
  ];
  const inputs = [g.input("x", x.shape), ...[scale, offset, mean, variance].map((list) => g.floats(list))];
  const normalized = (centre: Dense, spread: Dense) =>
    map(
      x,
      (value, i) =>
        ((value - at(centre, i % 4)) / Math.sqrt(at(spread, i % 4) + 1e-4)) * at(scale, i % 4) + at(offset, i % 4),
    );
  const average = (values: Dense) => tabulate([4], ([c]) => total(values.data.filter((_, i) => i % 4 === c)) / 112);
  const batchMean = average(x);
  const batchVariance = average(map(x, (value, i) => (value - at(batchMean, i % 4)) ** 2));
  await expectResults(
    g,
    { x },
    {
      [g.op("FusedBatchNormV3", inputs, { is_training: false })]: normalized(mean, variance),
      [g.op("FusedBatchNorm", inputs)]: normalized(batchMean, batchVariance),
    },
  );
});

test("a MobileNet block needs a Transpose only at each end", async () => {
  const g = new GraphWriter();
  const conv = (from: string, shape: number[], op = "Conv2D") =>
    g.op(op, [from, g.floats(sample(shape))], attrsOf(same));
  const normalize = (from: string) =>
    g.op("AddV2", [g.op("Mul", [from, g.floats(sample([6]))]), g.floats(sample([6], 5))]);
  const first = g.op("Relu6", [normalize(conv(g.input("x", [-1, 7, 8, 4]), [3, 3, 4, 6]))]);
  const padded = g.op("Pad", [
    first,
    g.ints([
      [0, 0],
      [0, 1],
      [0, 1],
      [0, 0],
    ]),
  ]);
  const cropped = g.op("Slice", [
    conv(padded, [3, 3, 6, 1], "DepthwiseConv2dNative"),
    g.ints([0, 1, 1, 0]),
    g.ints([-1, -1, -1, -1]),
  ]);
  const pooled = g.op("Reshape", [g.op("Mean", [cropped, g.ints([1, 2])]), g.ints([-1, 1, 1, 6])]);
  const gated = g.op("Mul", [g.op("Sigmoid", [conv(pooled, [1, 1, 6, 6])]), cropped]);
  conv(g.op("ConcatV2", [g.op("AddV2", [gated, first]), "x", g.ints(-1)]), [1, 1, 10, 2]);
  const model = await convert(g);
  await expectValid(model);
  const operators = await operatorsOf(model);
  expect(operators.filter((op) => op === "Transpose")).toHaveLength(2);
  expect([operators[0], operators.at(-1)]).toEqual(["Transpose", "Transpose"]);
});

test("an unrolled recurrent cell with dropout left in", async () => {
  const g = new GraphWriter();
  const [steps, weights] = [sample([2, 3, 4]), sample([6, 2], 7)];
  const unpacked = g.op("Unpack", [g.input("x", [-1, 3, 4])], { axis: 1, num: 3 });
  const batch = g.op("StridedSlice", [g.op("Shape", ["x"]), g.ints([0]), g.ints([1]), g.ints([1])], {
    shrink_axis_mask: 1,
  });
  let state = g.op("Fill", [g.op("Pack", [batch, g.ints(2)]), g.scalar(0)]);
  let expected = tabulate([2, 2], () => 0);
  for (const step of [0, 1, 2]) {
    state = g.op("Tanh", [
      g.op("MatMul", [g.op("ConcatV2", [`${unpacked}:${step}`, state, g.ints(1)]), g.floats(weights)]),
    ]);
    const last = expected;
    expected = tabulate([2, 2], ([n, o]) =>
      Math.tanh(
        total(tabulate([6], ([k]) => (k < 4 ? at(steps, n, step, k) : at(last, n, k - 4)) * at(weights, k, o)).data),
      ),
    );
  }
  const draw = g.op("RandomUniform", [g.op("Shape", [state])], { dtype: attr.type(1) });
  const y = g.op("Mul", [g.op("RealDiv", [state, g.input("keep", [])]), g.op("Floor", [g.op("Add", ["keep", draw])])]);
  const warnings: string[] = [];
  await expectResults(
    g,
    { x: steps, keep: { shape: [], data: [1] } },
    { [y]: expected },
    { onWarning: (text) => warnings.push(text) },
  );
  expect(warnings).toEqual([expect.stringContaining("dropout")]);
});
