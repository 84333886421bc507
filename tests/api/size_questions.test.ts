import type { Model, SizeQuestions } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { expectSameResults, expectValid, floats, ort, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { declaredShapes, ints } from "../support/shapes.js";

const count = (length: number) => [...Array(length).keys()];
const table = (name: string, shape: number[], values: number[]) =>
  `float${shape.length > 0 ? `[${shape}]` : ""} ${name} = {${values.map((value) => value.toFixed(9))}}`;
const number = (name: string, value: number) => table(name, [], [value]);
const grid = (h: number, w: number, at: (row: number, column: number) => number | number[]) =>
  count(h).flatMap((row) => count(w).flatMap((column) => at(row, column)));
/** A model of an image with two channels, whose result has `rank` axes. */
const image = (h: number, w: number, rank: number, constants: string[], nodes: string) =>
  `g (float[1,2,${h},${w}] x) => (float[${count(rank).map(() => "?")}] y) ${constants.length > 0 ? `<${constants}>` : ""} { ${nodes} }`;

/** A model as an exporter would write it for a given height and width. */
type Export = (h: number, w: number) => string;

const proven: Record<string, Export> = {
  "a sum that is divided by its terms": (h, w) =>
    image(h, w, 4, [ints("axes", [2, 3]), number("n", h * w)], "s = ReduceSum(x, axes) \n y = Div(s, n)"),
  "a flat index that is taken apart": (h, w) =>
    image(
      h,
      w,
      3,
      [ints("flat", [1, 2, h * w]), ints("n", [w], [])],
      `f = Reshape(x, flat) \n i = ArgMax<axis = 2>(f) \n a = Mod(i, n) \n b = Div(i, n) \n c = Concat<axis = 2>(a, b) \n y = Cast<to = 1>(c)`,
    ),
  "a sort": (h, w) => image(h, w, 4, [ints("k", [w])], "y, order = TopK(x, k)"),
  "a transform of each row": (h, w) =>
    image(
      h,
      w,
      5,
      [ints("last", [4]), ints("n", [w], [])],
      "u = Unsqueeze(x, last) \n y = DFT<axis = 3, onesided = 1>(u, n)",
    ),
  "the output_shape of a ConvTranspose": (h, w) =>
    image(
      h,
      w,
      4,
      [weight("k", [2, 2, 3, 3])],
      `y = ConvTranspose<strides = [2,2], output_shape = [${2 * h},${2 * w}]>(x, k)`,
    ),
  "an unpooled map": (h, w) =>
    image(
      h,
      w,
      4,
      [ints("shape", [1, 2, h, w])],
      `p, i = MaxPool<kernel_shape = [2,2], strides = [2,2]>(x) \n y = MaxUnpool<kernel_shape = [2,2], strides = [2,2]>(p, i, shape)`,
    ),
  "a normalization over the whole map": (h, w) =>
    image(
      h,
      w,
      4,
      [
        table(
          "scale",
          [h, w],
          grid(h, w, () => 1),
        ),
      ],
      "y = LayerNormalization<axis = 2>(x, scale)",
    ),
  "anchors of two levels": (h, w) => {
    const cells = (h * w * 5) / 4;
    const centres = (rows: number, columns: number) => grid(rows, columns, (row, column) => [column + 0.5, row + 0.5]);
    const strides = [...grid(h, w, () => 8), ...grid(h / 2, w / 2, () => 16)];
    return image(
      h,
      w,
      3,
      [
        ints("flat", [1, 2, -1]),
        table("centres", [cells, 2], [...centres(h, w), ...centres(h / 2, w / 2)]),
        table("strides", [cells, 1], strides),
      ],
      `small = MaxPool<kernel_shape = [2,2], strides = [2,2]>(x) \n a = Reshape(x, flat) \n b = Reshape(small, flat)
       c = Concat<axis = 2>(a, b) \n t = Transpose<perm = [0,2,1]>(c) \n p = Add(t, centres) \n y = Mul(p, strides)`,
    );
  },
  "a causal mask": (h, w) =>
    image(
      h,
      w,
      4,
      [
        table(
          "mask",
          [h, h],
          grid(h, h, (row, column) => (column > row ? -1e4 : 0)),
        ),
      ],
      "t = Transpose<perm = [0,1,3,2]>(x) \n s = MatMul(x, t) \n m = Add(s, mask) \n y = Softmax(m)",
    ),
  "sines and cosines of positions": (h, w) =>
    image(
      h,
      w,
      4,
      [table("waves", [2, 1, w], [...count(w).map((i) => Math.sin(i)), ...count(w).map((i) => Math.cos(i / 10))])],
      "y = Add(x, waves)",
    ),
  "a class token, and a table that the model resizes": (h, w) =>
    image(
      h,
      w,
      4,
      [
        ints("flat", [1, 2, h * w]),
        ints("map", [1, 2, h, w]),
        weight("token", [1, 2, 1]),
        weight("learned", [1, 2, 5, 5]),
        ints("first", [1]),
        ints("end", [h * w + 1]),
        ints("axis", [2]),
      ],
      `f = Reshape(x, flat) \n tokens = Concat<axis = 2>(token, f)
       r = Resize<mode = "cubic">(learned, , , map) \n g = Reshape(r, flat) \n positions = Concat<axis = 2>(token, g)
       s = Add(tokens, positions) \n e = Softmax(s) \n rest = Slice(e, first, end, axis) \n y = Reshape(rest, map)`,
    ),
  "rows and columns that are pooled, joined and split": (h, w) =>
    image(
      h,
      w,
      4,
      [ints("parts", [h, w]), ints("across", [3]), ints("down", [2])],
      `r = ReduceMean(x, across) \n c = ReduceMean(x, down) \n t = Transpose<perm = [0,1,3,2]>(c) \n j = Concat<axis = 2>(r, t)
       e = Softmax<axis = 2>(j) \n a, b = Split<axis = 2>(e, parts) \n u = Transpose<perm = [0,1,3,2]>(b) \n y = Mul(a, u)`,
    ),
  "a shift of relative positions": (h, w) =>
    image(
      h,
      w,
      4,
      [ints("pads", [0, 0, 0, 1, 0, 0, 0, 0]), ints("shifted", [1, 2, h + 1, h])],
      "t = Transpose<perm = [0,1,3,2]>(x) \n s = MatMul(x, t) \n p = Pad(s, pads) \n y = Reshape(p, shifted)",
    ),
};

const asked: Record<string, Export> = {
  "a division by the width": (h, w) => image(h, w, 4, [number("n", w)], "[culprit] y = Div(x, n)"),
  "a root of the area": (h, w) =>
    image(
      h,
      w,
      4,
      [ints("axes", [2, 3]), number("n", 1 / Math.sqrt(h * w))],
      "s = ReduceSum(x, axes) \n [culprit] y = Mul(s, n)",
    ),
  "boxes scaled to the image": (h, w) =>
    image(h, w, 4, [table("sides", [2, 1, 1], [w, h])], "[culprit] y = Mul(x, sides)"),
  "rows divided by one less than the height": (h, w) =>
    image(
      h,
      w,
      4,
      [table("rows", [h, 1], count(h)), number("n", h - 1)],
      "p = Add(x, rows) \n [culprit] y = Div(p, n)",
    ),
  "a linspace": (h, w) =>
    image(
      h,
      w,
      4,
      [
        table(
          "line",
          [w],
          count(w).map((i) => (2 * i) / (w - 1) - 1),
        ),
      ],
      "[culprit] y = Add(x, line)",
    ),
  "a linspace that a mean is spread over": (h, w) =>
    image(
      h,
      w,
      4,
      [
        table(
          "line",
          [w],
          count(w).map((i) => i / (w - 1)),
        ),
      ],
      "m = GlobalAveragePool(x) \n [culprit] y = Mul(m, line)",
    ),
  "prior boxes": (h, w) =>
    image(
      h,
      w,
      3,
      [
        ints("flat", [1, -1, 2]),
        table(
          "boxes",
          [h * w, 2],
          grid(h, w, () => [3 / w, 3 / h]),
        ),
      ],
      "t = Transpose<perm = [0,2,3,1]>(x) \n f = Reshape(t, flat) \n [culprit] y = Mul(f, boxes)",
    ),
  "a pool over each row": (h, w) =>
    image(h, w, 4, [], `[culprit] y = AveragePool<kernel_shape = [1,${w}], strides = [1,${w}]>(x)`),
  "a pyramid of adaptive pools": (h, w) => {
    const pool = (cells: number) =>
      `AveragePool<kernel_shape = [${h / cells},${w / cells}], strides = [${h / cells},${w / cells}]>(x)`;
    return image(
      h,
      w,
      2,
      [],
      `[culprit] a = ${pool(2)} \n b = ${pool(4)} \n c = Flatten(a) \n d = Flatten(b) \n y = Concat<axis = 1>(c, d)`,
    );
  },
  "a mean that is expanded again": (h, w) =>
    image(h, w, 4, [ints("shape", [1, 2, h, w])], "m = GlobalAveragePool(x) \n [culprit] y = Expand(m, shape)"),
  "a Resize to half": (h, w) =>
    image(h, w, 4, [ints("sizes", [1, 2, h / 2, w / 2])], "[culprit] y = Resize(x, , , sizes)"),
  "the last row by its number": (h, w) =>
    image(h, w, 3, [ints("last", [h - 1], [])], "[culprit] y = Gather<axis = 2>(x, last)"),
  "the last columns by their numbers": (h, w) =>
    image(
      h,
      w,
      4,
      [ints("from", [w - 3]), ints("to", [w]), ints("axis", [3])],
      "[culprit] y = Slice(x, from, to, axis)",
    ),
  "overlapping frames": (h, w) =>
    image(
      h,
      w,
      5,
      [
        ints(
          "frames",
          grid(w / 2 - 1, 4, (frame, i) => 2 * frame + i),
          [w / 2 - 1, 4],
        ),
      ],
      "[culprit] y = Gather<axis = 3>(x, frames)",
    ),
  "the top half": (h, w) => image(h, w, 4, [ints("k", [w / 2])], "[culprit] y, order = TopK(x, k)"),
  "windows that nothing pins": (h, w) =>
    image(h, w, 5, [ints("cut", [1, 2, h, w / 4, 4])], "[culprit] c = Reshape(x, cut) \n y = Softmax(c)"),
  "columns that were scanned beside rows": (h, w) =>
    image(
      h,
      w,
      4,
      [ints("flat", [1, 2, h * w]), ints("second", [1]), ints("back", [1, 2, w, h])],
      `t = Transpose<perm = [0,1,3,2]>(x) \n a = Reshape(x, flat) \n b = Reshape(t, flat) \n c = Concat<axis = 0>(a, b)
       d = Gather(c, second) \n [culprit] e = Reshape(d, back) \n y = Transpose<perm = [0,1,3,2]>(e)`,
    ),
  "a border that is masked": (h, w) =>
    image(
      h,
      w,
      4,
      [
        table(
          "mask",
          [h, w],
          grid(h, w, (row, column) => Number(row > 0 && column < w - 2)),
        ),
      ],
      "[culprit] y = Mul(x, mask)",
    ),
};

async function expectLike(model: Model, exportAt: Export, h: number, w: number, opset = 18): Promise<void> {
  const feeds = { x: floats([1, 2, h, w]) };
  expectSameResults(await runInOrt(model, feeds), await runInOrt(await modelFrom(exportAt(h, w), { opset }), feeds));
}

async function questionsOf(edit: Promise<unknown>): Promise<SizeQuestions["questions"]> {
  const error = await edit.then(
    () => expect.unreachable("It asked nothing."),
    (thrown: unknown) => thrown,
  );
  expect(error).toMatchObject({ code: "NEEDS_ANSWER" });
  return (error as { details: SizeQuestions }).details.questions;
}

describe.each([
  ["a fixed size", [1, 2, 24, 20]],
  ["symbols", [1, 2, "H", "W"]],
])("a square export that is changed to %s", (_, x) => {
  test.each(Object.entries(proven))("needs no answer for %s", async (_, exportAt) => {
    const model = await modelFrom(exportAt(16, 16));
    await model.setShapes({ inputs: { x } });
    await expectLike(model, exportAt, 24, 20);
  });

  test.each(Object.entries(asked))("asks about %s, and follows when told", async (_, exportAt) => {
    const model = await modelFrom(exportAt(16, 16));
    const before = await model.toBytes();
    expect((await questionsOf(model.setShapes({ inputs: { x } }))).map(({ node }) => node.name)).toContain("culprit");
    expect(await model.toBytes()).toEqual(before);
    await model.setShapes({ inputs: { x }, sizeConstants: "follow" });
    await expectLike(model, exportAt, 24, 20);
  });
});

test("a side that stays is not taken for the one that changes", async () => {
  const exportAt = asked["rows divided by one less than the height"]!;
  const model = await modelFrom(exportAt(16, 16));
  await model.setDim({ axis: 3, dim: 20 });
  await expectLike(model, exportAt, 16, 20);
});

test("a question lists its readings, and an answer to it is replayed from the recipe", async () => {
  const exportAt: Export = (h, w) => image(h, w, 4, [number("n", h)], "[scale] y = Div(x, n)");
  const model = await modelFrom(exportAt(16, 16));
  const inputs = { x: [1, 2, 24, 20] };
  const [question] = await questionsOf(model.setShapes({ inputs }));
  expect(question).toMatchObject({ id: "y:input-1", node: { id: 0, name: "scale", opType: "Div" }, number: "16" });
  expect(question!.choices.map(({ answer, becomes }) => `${answer} ${becomes}`)).toEqual([
    "follow 20",
    "follow-2 24",
    "follow-3 21.9089",
    "keep 16",
  ]);
  await expect(model.setShapes({ inputs, sizeAnswers: { "y:input-1": "yes" } })).rejects.toThrow(
    "follow, follow-2, follow-3, keep",
  );
  expect((await model.setShapes({ inputs, sizeAnswers: { "y:input-1": "follow-2" } })).warnings).toEqual([]);
  const replayed = await modelFrom(exportAt(16, 16));
  await replayed.apply(await model.recipe());
  await expectLike(replayed, exportAt, 24, 20);
});

test("keep leaves the numbers, and follow warns where it picked one of two sizes", async () => {
  const exportAt = asked["a division by the width"]!;
  const [kept, followed] = [await modelFrom(exportAt(16, 16)), await modelFrom(exportAt(16, 16))];
  const inputs = { x: [1, 2, 24, 20] };
  expect((await kept.setShapes({ inputs, sizeConstants: "keep" })).warnings).toEqual([]);
  await expectLike(kept, (h, w) => image(h, w, 4, [number("n", 16)], "y = Div(x, n)"), 24, 20);
  const { warnings } = await followed.setShapes({ inputs, sizeConstants: "follow" });
  expect(warnings).toEqual([expect.stringMatching(/'culprit'.*y:input-1=follow-2/)]);
});

test("the constants of activations and of attention raise no question and no warning", async () => {
  const exportAt: Export = (
    h,
    w,
  ) => `g (float[1,${h},${w}] x) => (float[1,?,?] y) <${[number("three", 3), number("six", 6), number("scale", 0.125)]}> {
    t = Transpose<perm = [0,2,1]>(x) \n s = MatMul(x, t) \n a = Mul(s, scale) \n b = Add(a, three) \n y = Div(b, six) }`;
  for (const length of [6, 8, 64]) {
    const model = await modelFrom(exportAt(length, 64));
    expect((await model.setDim({ axis: 1, dim: 20 })).warnings).toEqual([]);
    const feeds = { x: floats([1, 20, 64]) };
    expectSameResults(await runInOrt(model, feeds), await runInOrt(await modelFrom(exportAt(20, 64)), feeds));
  }
});

test.each<[string, Export]>([
  [
    "an adaptive pool",
    (h, w) =>
      image(
        h,
        w,
        4,
        [],
        `[culprit] y = AveragePool<kernel_shape = [${h / 2},${w / 2}], strides = [${h / 2},${w / 2}]>(x)`,
      ),
  ],
  [
    '"same" padding',
    (h, w) =>
      image(
        h,
        w,
        4,
        [weight("k", [2, 2, 3, 3])],
        `[culprit] y = Conv<strides = [2,2], pads = [${h % 2},${w % 2},1,1]>(x, k)`,
      ),
  ],
])("%s is an innocent graph too, so a warning names it and gives the answer", async (name, exportAt) => {
  const [h, w] = name.includes("pool") ? [24, 20] : [21, 19];
  const model = await modelFrom(exportAt(16, 16));
  const { warnings } = await model.setShapes({ inputs: { x: [1, 2, h, w] } });
  const [, id] = /'culprit'.* answer (\S+)=follow/.exec(warnings[0]!)!;
  for (const x of [
    [1, 2, h, w],
    [1, 2, "H", "W"],
  ]) {
    await model.undo();
    await model.setShapes({ inputs: { x }, sizeAnswers: { [id!]: "follow" } });
    await expectLike(model, exportAt, h, w);
  }
});

test("an adaptive pool whose cells overlap at the new size averages as PyTorch does", async () => {
  const model = await modelFrom(
    `g (float[1,1,4] x) => (float[1,1,2] y) { y = AveragePool<kernel_shape = [2], strides = [2]>(x) }`,
  );
  await model.setDim({ axis: 2, dim: 5, sizeAnswers: { "y:window": "follow" } });
  expectSameResults(await runInOrt(model, { x: floats([1, 1, 5], [1, 2, 6, 10, 20]) }), {
    y: floats([1, 1, 2], [3, 12]),
  });
});

test("a learned table is interpolated only by an answer of its own", async () => {
  const text = (h: number, w: number, nodes: string) =>
    image(h, w, 4, [weight("learned", [1, 2, 6, 6]), ints("sizes", [1, 2, h, w])], nodes);
  const model = await modelFrom(text(6, 6, "y = Add(x, learned)"));
  const inputs = { x: [1, 2, 9, 4] };
  const [question] = await questionsOf(model.setShapes({ inputs, sizeConstants: "follow" }));
  expect(question!.choices).toMatchObject([{ answer: "interpolate", changesResults: true }]);
  const { warnings } = await model.setShapes({ inputs, sizeAnswers: { [question!.id]: "interpolate" } });
  expect(warnings.join()).toContain("changes the results");
  await expectLike(
    model,
    (h, w) => text(h, w, `r = Resize<mode = "cubic">(learned, , , sizes) \n y = Add(x, r)`),
    9,
    4,
  );
});

test("an answer for all does not turn a plain pool into an adaptive one to fit a weight", async () => {
  const model = await modelFrom(
    image(
      4,
      4,
      2,
      [weight("k", [8, 3])],
      "p = MaxPool<kernel_shape = [2,2], strides = [2,2]>(x) \n f = Flatten(p) \n [dense] y = MatMul(f, k)",
    ),
  );
  const edit = model.setShapes({ inputs: { x: [1, 2, 8, 8] }, sizeConstants: "follow" });
  await expect(edit).rejects.toThrow(/'dense'.*'k'/);
});

test("a grid is rebuilt at opset 9, which has no Range", async () => {
  const exportAt = asked["a linspace"]!;
  const model = await modelFrom(exportAt(16, 16), { opset: 9 });
  await model.setShapes({ inputs: { x: [1, 2, "H", "W"] }, sizeConstants: "follow" });
  await expectLike(model, exportAt, 6, 10, 9);
});

test("a number within a function is found, and a loop runs once for each row", async () => {
  const exportAt: Export = (h, w) => `<ir_version: 9, opset_import: ["": 18, "local": 1]>
    ${image(
      h,
      w,
      4,
      [ints("rows", [h], []), "bool go = {1}"],
      `first = GlobalAveragePool(x)
      total = Loop(rows, go, first) <body = b (int64 i, bool c, float[1,2,1,1] sum) => (bool more, float[1,2,1,1] next) {
        more = Identity(c) \n next = Add(sum, first) }>
      y = local.scale(total)`,
    )}
    <domain: "local", opset_import: ["": 18]> scale (a) => (b) { n = Constant<value_float = ${w}.0>() \n b = Div(a, n) }`;
  const model = await modelFrom(exportAt(12, 18));
  const inputs = { x: [1, 2, 24, 20] };
  expect((await questionsOf(model.setShapes({ inputs }))).map(({ node }) => node.id === null)).toEqual([false, true]);
  await model.setShapes({ inputs, sizeConstants: "follow" });
  await expectLike(model, exportAt, 24, 20);
});

test("a size at which the model cannot run is refused with the nearest that work", async () => {
  const model = await modelFrom(
    image(
      16,
      16,
      4,
      [table("twice", [4], [1, 1, 8, 8])],
      "p = MaxPool<kernel_shape = [8,8], strides = [8,8]>(x) \n u = Resize(p, , twice) \n [join] y = Add(x, u)",
    ),
  );
  await expect(model.setDim({ axis: 2, dim: 27 })).rejects.toThrow(
    /'join'.* 27 and 24\..*a multiple of 8.* 24 and 32\./,
  );
  const positions =
    await modelFrom(`g (float[1,8] x) => (float[1,8] y) <${ints("at", count(8))}, ${weight("table", [20])}> {
    [lookup] p = Gather(table, at) \n y = Add(x, p) }`);
  await expect(positions.setDim({ axis: 1, dim: 50 })).rejects.toThrow(/'lookup'.*nearest size that works is 20\./);
});

test("a mask that comes before its ids changes with them, and an input of the same size by chance stays", async () => {
  const text = (n: number) => `g (float[1,${n}] mask, int64[1,${n}] ids, float[1,12] style) => (float[1,${n},${n}] y)
    <${[weight("words", [5, 2]), weight("k", [12, 2]), ints("square", [1, n, n])]}> {
    wide = Expand(mask, square) \n e = Gather(words, ids) \n s = MatMul(style, k) \n h = Add(e, s)
    t = Transpose<perm = [0,2,1]>(h) \n scores = MatMul(h, t) \n y = Add(scores, wide) }`;
  const model = await modelFrom(text(12));
  expect((await model.setDim({ axis: 1, dim: "L" })).changes.join()).toContain("Left 'style' alone");
  expect(await declaredShapes(model)).toMatchObject({ mask: [1, "L"], ids: [1, "L"], style: [1, 12] });
  const feeds = { mask: floats([1, 3]), ids: new ort.Tensor("int64", [4n, 0n, 2n], [1, 3]), style: floats([1, 12]) };
  expectSameResults(await runInOrt(model, feeds), await runInOrt(await modelFrom(text(3)), feeds));
});

test("a default that is built into the model is no longer an input", async () => {
  const model = await modelFrom(
    `g (float[1,6] x, float[6] offset) => (float[1,6] y) <${table("offset", [6], count(6))}> { y = Add(x, offset) }`,
  );
  expect((await model.setDim({ axis: 1, dim: 3 })).warnings.join()).toContain("'offset'");
  expect(new TextDecoder().decode(await model.toBytes())).not.toContain("offset");
  expectSameResults(await runInOrt(model, { x: floats([1, 3], [1, 1, 1]) }), { y: floats([1, 3], [1, 2, 3]) });
});

test("no size is recorded that ONNX's inference contradicts", async () => {
  const text = (size: number) => `g (float[1,1,${size}] x) => (float[1,1,?] y) {
    p = MaxPool<kernel_shape = [2], strides = [2], pads = [1,1], ceil_mode = 1>(x) \n y = Relu(p) }`;
  const [inferred, resized] = [await modelFrom(text(5)), await modelFrom(text(6))];
  await inferred.inferShapes();
  await resized.inferShapes();
  await resized.setDim({ axis: 2, dim: 5 });
  for (const model of [inferred, resized]) await expectValid(model);
  const newer = await modelFrom(text(5), { opset: 22, ir: 10 });
  await newer.inferShapes();
  expect((await declaredShapes(newer)).y).toEqual([1, 1, 3]);
});

test("removeShapes keeps the type of a value in a subgraph that has an outer one's name", async () => {
  const model = await modelFrom(`g (float[3,2] x) => (float[3,2] y) {
    y = Scan(x) <num_scan_inputs = 1, body = b (float[2] row) => (float[2] out) <float[2] y, float[2] z> {
      y = Relu(row) \n z = Neg(y) \n out = Abs(z) }> }`);
  await expectValid(model);
  expect((await model.removeShapes()).changes).toEqual(["Removed the recorded types of 1 value."]);
  await expectValid(model);
});
