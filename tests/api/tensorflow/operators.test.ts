import { describe, expect, test } from "vitest";
import { floats, runInOrt } from "../../support/judges.js";
import { convert, expectResults } from "./conversion.js";
import { attr, type Attrs, DT, GraphWriter, nested } from "../../support/graph_writer.js";
import { at, type Dense, map, sample, tabulate, total } from "./reference.js";

const x = sample([2, 3, 4]);
const sumOver = (count: number, term: (index: number) => number) => total(tabulate([count], ([k]) => term(k)).data);

/** A Transpose only relabels axes, so what follows it must work on data stored in another order. */
describe.each([
  { stored: "in TensorFlow's order", perm: [0, 1, 2], fed: x, free: false },
  { stored: "in another order", perm: [1, 2, 0], fed: tabulate([4, 2, 3], ([k, i, j]) => at(x, i, j, k)), free: false },
  {
    stored: "in another order, of unknown sizes",
    perm: [1, 2, 0],
    fed: tabulate([4, 2, 3], ([k, i, j]) => at(x, i, j, k)),
    free: true,
  },
])("on data $stored", ({ perm, fed, free }) => {
  function check(build: (g: GraphWriter) => Record<string, Dense>) {
    const g = new GraphWriter();
    g.named("x", "Transpose", [g.input("fed", free ? [-1, -1, -1] : fed.shape), g.ints(perm)]);
    return expectResults(g, { fed }, build(g));
  }

  test("StridedSlice with each mask", () =>
    check((g) => {
      const slice = (begin: number[], end: number[], strides: number[], masks: Attrs) =>
        g.op("StridedSlice", ["x", g.ints(begin), g.ints(end), g.ints(strides)], masks);
      const lastRow = g.op("Sub", [g.op("Slice", [g.op("Shape", ["x"]), g.ints([0]), g.ints([1])]), g.ints(3)]);
      return {
        // x[-1], x[:, ::-1], x[..., 1::2], x[None, 0, :, None, 2], x[:, -9::-1], x[:, :0:-1]
        [slice([-1], [0], [1], { shrink_axis_mask: 1 })]: tabulate([3, 4], ([j, k]) => at(x, 1, j, k)),
        [slice([0, 0], [0, 0], [1, -1], { begin_mask: 3, end_mask: 3 })]: tabulate([2, 3, 4], ([i, j, k]) =>
          at(x, i, 2 - j, k),
        ),
        [slice([0, 1], [0, 0], [1, 2], { ellipsis_mask: 1, end_mask: 2 })]: tabulate([2, 3, 2], ([i, j, k]) =>
          at(x, i, j, 1 + 2 * k),
        ),
        [slice([0, 0, 0, 0, 2], [0, 1, 0, 0, 3], [1, 1, 1, 1, 1], {
          new_axis_mask: 9,
          shrink_axis_mask: 18,
          begin_mask: 4,
          end_mask: 4,
        })]: tabulate([1, 3, 1], ([, j]) => at(x, 0, j, 2)),
        [slice([0, -9], [0, 0], [1, -1], { begin_mask: 1, end_mask: 3 })]: { shape: [2, 0, 4], data: [] },
        [slice([0, 0], [0, 0], [1, -1], { begin_mask: 3, end_mask: 1 })]: tabulate([2, 2, 4], ([i, j, k]) =>
          at(x, i, 2 - j, k),
        ),
        [g.op("StridedSlice", ["x", lastRow, g.ints([0]), g.ints([1])], { shrink_axis_mask: 1 })]: tabulate(
          [3, 4],
          ([j, k]) => at(x, 1, j, k),
        ),
      };
    }));

  test("padding, packing and splitting", () =>
    check((g) => {
      const pads = g.ints([
        [0, 0],
        [1, 0],
        [0, 2],
      ]);
      const padded = (rows: number[], columns: number[]) =>
        tabulate([2, 4, 6], ([i, j, k]) => at(x, i, rows[j]!, columns[k]!) || 7);
      const parts = g.op("SplitV", ["x", g.ints([1, -1]), g.ints(-1)], { num_split: 2 });
      return {
        [g.op("PadV2", ["x", pads, g.scalar(7)])]: padded([-1, 0, 1, 2], [0, 1, 2, 3, -1, -1]),
        [g.op("MirrorPad", ["x", pads], { mode: "REFLECT" })]: padded([1, 0, 1, 2], [0, 1, 2, 3, 2, 1]),
        [g.op("MirrorPad", ["x", pads], { mode: "SYMMETRIC" })]: padded([0, 0, 1, 2], [0, 1, 2, 3, 3, 2]),
        [g.op("Pack", ["x", g.op("Neg", ["x"])], { axis: -2 })]: tabulate(
          [2, 3, 2, 4],
          ([i, j, p, k]) => at(x, i, j, k) * (1 - 2 * p),
        ),
        [`${parts}:1`]: tabulate([2, 3, 3], ([i, j, k]) => at(x, i, j, k + 1)),
        [g.op("Tile", ["x", g.ints([1, 2, 1])])]: tabulate([2, 6, 4], ([i, j, k]) => at(x, i, j % 3, k)),
        [g.op("Roll", ["x", g.ints(1), g.ints(2)])]: tabulate([2, 3, 4], ([i, j, k]) => at(x, i, j, (k + 3) % 4)),
        [g.op("Reshape", ["x", g.ints([-1, 6])])]: { shape: [4, 6], data: x.data },
      };
    }));

  test("gathering", () =>
    check((g) => ({
      [g.op("GatherV2", ["x", g.ints([2, 0]), g.ints(1)])]: tabulate([2, 2, 4], ([i, j, k]) => at(x, i, 2 - 2 * j, k)),
      [g.op("GatherV2", ["x", g.ints(1), g.ints(-1)])]: tabulate([2, 3], ([i, j]) => at(x, i, j, 1)),
      [g.op("GatherV2", ["x", g.ints([[3], [1]]), g.ints(2)], { batch_dims: 1 })]: tabulate([2, 3, 1], ([i, j]) =>
        at(x, i, j, 3 - 2 * i),
      ),
      [g.op("GatherNd", ["x", g.ints([[1, 2]])])]: tabulate([1, 4], ([, k]) => at(x, 1, 2, k)),
      [g.op("OneHot", [g.ints([1, -1]), g.ints(3), g.scalar(5), g.scalar(0)])]: {
        shape: [2, 3],
        data: [0, 5, 0, 0, 0, 0],
      },
    })));

  test("reductions and products", () =>
    check((g) => {
      const weights = sample([5, 4], 3);
      const gram = tabulate([2, 3, 3], ([n, i, j]) => sumOver(4, (k) => at(x, n, i, k) * at(x, n, j, k)));
      const row = (i: number, j: number) => [0, 1, 2, 3].map((k) => at(x, i, j, k));
      const largest = g.op("ArgMax", ["x", g.ints(2)]);
      return {
        [g.op("Sum", ["x", g.ints(1)])]: tabulate([2, 4], ([i, k]) => sumOver(3, (j) => at(x, i, j, k))),
        [g.op("Mean", ["x", g.ints([-1])], { keep_dims: true })]: tabulate([2, 3, 1], ([i, j]) => total(row(i, j)) / 4),
        [g.op("Max", ["x", g.ints([])])]: x,
        [g.op("Cast", [largest], { DstT: attr.type(DT.float) })]: tabulate([2, 3], ([i, j]) =>
          row(i, j).indexOf(Math.max(...row(i, j))),
        ),
        [g.op("Softmax", ["x"])]: tabulate(
          [2, 3, 4],
          ([i, j, k]) => Math.exp(at(x, i, j, k)) / total(row(i, j).map(Math.exp)),
        ),
        [g.op("BatchMatMulV2", ["x", "x"], { adj_y: true })]: gram,
        [g.op("Einsum", ["x", "x"], { equation: "aBc,abc->aBb" })]: gram,
        [g.op("BatchMatMulV2", ["x", g.floats(weights)], { adj_y: true })]: tabulate([2, 3, 5], ([i, j, o]) =>
          sumOver(4, (k) => at(x, i, j, k) * at(weights, o, k)),
        ),
      };
    }));

  test("arithmetic that ONNX has no operator for", () =>
    check((g) => {
      const y = { shape: [4], data: [0.3, -0.4, 0.7, -0.2] };
      const binary = (op: string, rule: (a: number, b: number) => number) => ({
        [g.op(op, ["x", g.floats(y)])]: map(x, (value, i) => rule(value, at(y, i % 4))),
      });
      const rows = g.op("Greater", [g.floats({ shape: [2], data: [1, -1] }), g.scalar(0)]);
      return {
        ...binary("FloorDiv", (a, b) => Math.floor(a / b)),
        ...binary("FloorMod", (a, b) => a - Math.floor(a / b) * b),
        ...binary("TruncateMod", (a, b) => a % b),
        ...binary("SquaredDifference", (a, b) => (a - b) ** 2),
        ...binary("Atan2", Math.atan2),
        ...binary("BiasAdd", (a, b) => a + b),
        [g.op("Relu6", [g.op("Mul", ["x", g.scalar(9)])])]: map(x, (value) => Math.min(Math.max(9 * value, 0), 6)),
        [g.op("LeakyRelu", ["x"])]: map(x, (value) => Math.max(value, 0.2 * value)),
        [g.op("DivNoNan", ["x", g.op("Relu", ["x"])])]: map(x, (value) => Number(value > 0)),
        [g.op("Select", [rows, "x", g.op("ZerosLike", ["x"])])]: map(x, (value, i) => (i < 12 ? value : 0)),
      };
    }));
});

test("integer division rounds down, as in Python", async () => {
  const g = new GraphWriter();
  const whole = g.op("Cast", [g.input("x", [4])], { DstT: attr.type(DT.int32) });
  const apply = (op: string) =>
    g.op("Cast", [g.op(op, [whole, g.ints([2, 2, -2, -2])])], { DstT: attr.type(DT.float) });
  const list = (...data: number[]) => ({ shape: [4], data });
  await expectResults(
    g,
    { x: list(7, -7, 7, -7) },
    {
      [apply("FloorDiv")]: list(3, -4, -4, 3),
      [apply("FloorMod")]: list(1, 1, -1, -1),
      [apply("TruncateDiv")]: list(3, -3, -3, 3),
    },
  );
});

test("quantization ranges are nudged so that zero is exact", async () => {
  const g = new GraphWriter();
  const range = { min: attr.float(-0.9), max: attr.float(2.1), num_bits: 2 };
  const codes = g.constant(DT.quint8, [3], nested(4, Buffer.from([0, 1, 255])));
  await expectResults(
    g,
    { x: { shape: [4], data: [-5, -0.4, 0.6, 5] } },
    {
      [g.op("FakeQuantWithMinMaxArgs", [g.input("x", [4])], range)]: { shape: [4], data: [-1, 0, 1, 2] },
      [g.op("Dequantize", [codes, g.scalar(-1.25), g.scalar(253.75)], { mode: "MIN_FIRST" })]: {
        shape: [3],
        data: [-1, 0, 254],
      },
    },
  );
});

test("remainders, angles and logarithms are right at the ends of their ranges", async () => {
  const g = new GraphWriter();
  const a = [1, 6, 1e9, 5, -5, -1e9, 3, 0, -0, Infinity, 1e-9, -3e-6].map(Math.fround);
  const b = [0.1, 0.3, 7, Infinity, 3, -7, -0, -1, -1, Infinity, 1, 2].map(Math.fround);
  const [first, second] = [g.input("a", [a.length]), g.input("b", [b.length])];
  const floorMod = (p: number, q: number) => (p % q !== 0 && p % q < 0 !== q < 0 ? (p % q) + q : p % q);
  const rules = {
    [g.op("FloorMod", [first, second])]: floorMod,
    [g.op("TruncateMod", [first, second])]: (p: number, q: number) => p % q,
    [g.op("Atan2", [first, second])]: Math.atan2,
    [g.op("Expm1", [first])]: Math.expm1,
    [g.op("Log1p", [first])]: Math.log1p,
  };
  const model = await convert(g, { outputs: Object.keys(rules) });
  const results = await runInOrt(model, { "a:0": floats([a.length], a), "b:0": floats([b.length], b) });
  for (const [name, rule] of Object.entries(rules)) {
    a.forEach((value, index) => {
      const [got, wanted] = [results[`${name}:0`]!.data[index] as number, rule(value, b[index]!)];
      const isClose = Object.is(got, wanted) || got === wanted || Math.abs(got / wanted - 1) < 1e-5;
      expect(isClose, `${name}(${value}, ${b[index]}) is ${got}, not ${wanted}`).toBe(true);
    });
  }
});
