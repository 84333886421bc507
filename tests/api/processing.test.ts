import type { Model } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { expectValid, floats, ort, runInOrt } from "../support/judges.js";
import { modelFrom, randomNumbers, weight } from "../support/models.js";

const passing = (type: string, opset = 18) => modelFrom(`g (${type} x) => (${type} y) { y = Identity(x) }`, { opset });
const bytes = (shape: number[], values: number[]) => new ort.Tensor("uint8", Uint8Array.from(values), shape);
const near = (numbers: number[]) => numbers.map((number) => expect.closeTo(number, 4) as number);

async function results(model: Model, feeds: Record<string, ort.Tensor>): Promise<Record<string, number[]>> {
  const outputs = Object.entries(await runInOrt(model, feeds));
  return Object.fromEntries(outputs.map(([name, { data }]) => [name, Array.from(data as Float32Array, Number)]));
}

describe("addImageInput", () => {
  test.each([6, 11, 21])("scales, reorders and normalizes at opset %i", async (opset) => {
    const model = await passing("float[N,3,1,2]", opset);
    await model.addImageInput({ channels: "BGRA", mean: [1, 0, 0], std: 0.5 });
    const { y } = await results(model, { x: bytes([1, 1, 2, 4], [51, 0, 255, 9, 255, 102, 0, 9]) });
    expect(y).toEqual(near([0, -2, 0, 0.8, 0.4, 2]));
  });

  test.each<[string, Parameters<Model["addImageInput"]>[0], number[], number[], number[]]>([
    ["float[1,1,1,2]", { channels: "RGB" }, [1, 1, 2, 3], [255, 0, 0, 0, 0, 255], [0.299, 0.114]],
    ["float[1,1,2,3]", { channels: "grey", modelLayout: "NHWC", max: 255 }, [1, 1, 2, 1], [1, 2], [1, 1, 1, 2, 2, 2]],
    [
      "double[1,2,H,3]",
      { layout: "NCHW", modelChannels: "BGR", max: 255, mean: 2 },
      [1, 3, 2, 1],
      [1, 2, 3, 4, 5, 6],
      [3, 1, -1, 4, 2, 0],
    ],
    ["float[1,1,H,W]", { resize: "stretch", size: [1, 4], max: 255 }, [1, 1, 2, 1], [0, 100], [0, 25, 75, 100]],
    ["float[1,1,4,2]", { resize: "letterbox", max: 255 }, [1, 1, 1, 1], [7], [114, 114, 7, 7, 7, 7, 114, 114]],
    [
      "float[1,2,4,1]",
      { resize: "letterbox-corner", max: 255, padding: 0 },
      [1, 1, 1, 1],
      [7],
      [7, 7, 0, 0, 7, 7, 0, 0],
    ],
  ])("feeds %s with %j", async (type, args, shape, pixels, expected) => {
    const model = await passing(type);
    await model.addImageInput(args);
    expect((await results(model, { x: bytes(shape, pixels) })).y).toEqual(near(expected));
  });

  test.each<[string, Parameters<Model["addImageInput"]>[0], string]>([
    ["float[1,8]", {}, "no float input of 4 axes"],
    ["float[1,3,8,3]", {}, "modelLayout"],
    ["float[1,3,H,W]", { resize: "stretch" }, "give 'size'"],
    ["float[1,3,8,8]", { resize: "stretch", size: [4] }, "contradicts"],
    ["float[1,3,8,8]", { mean: [123, 116, 103] }, "'max'"],
    ["float[1,3,8,8]", { std: [1, 1] }, "3 channels"],
    ["float[1,3,8,8]", { std: 0 }, "above 0"],
  ])("refuses %s with %j", async (type, args, words) => {
    await expect((await passing(type)).addImageInput(args)).rejects.toThrow(words);
  });
});

describe("addTopK", () => {
  test.each([
    ["float[N,4]", [1, 4], 8],
    ["float[N,4,1,1]", [1, 4, 1, 1], 12],
    ["float[N,T,4]", [1, 1, 4], 21],
  ])("gives the best classes of %s", async (type, shape, opset) => {
    const model = await passing(type, opset);
    await model.addTopK({ k: 2, softmax: true });
    const outputs = await results(model, { x: floats(shape, [1, 4, 2, 3].map(Math.log)) });
    expect(outputs).toEqual({ scores: near([0.4, 0.3]), indices: [1, 3] });
  });

  test("takes over its names, and refuses a k or a softmax too many", async () => {
    const model = await modelFrom(
      "g (float[1,3] x) => (float[1,3] scores) { indices = Neg(x) scores = Softmax(indices) }",
    );
    await expect(model.addTopK({ k: 4 })).rejects.toThrow("number of classes");
    await expect(model.addTopK({ k: 1, softmax: true })).rejects.toThrow("already comes from");
    await model.addTopK({ k: 1 });
    expect((await results(model, { x: floats([1, 3], [0, -100, 0]) })).indices).toEqual([1]);
  });
});

describe("addNms", () => {
  // Centre, size and two scores. The second is a worse copy of the last, and the third lies on it in another class.
  const rows = [
    [70, 70, 5, 5, 0.1, 0.1],
    [11, 10, 8, 8, 0.8, 0],
    [10, 10, 8, 8, 0.3, 0.7],
    [10, 10, 8, 8, 0.9, 0],
  ];
  const columns = rows[0]!.flatMap((_, column) => rows.map((row) => row[column]!));
  const found = { boxes: [6, 6, 14, 14, 6, 6, 14, 14], scores: near([0.9, 0.7]), classes: [0, 1] };

  test.each([9, 13, 21])("reads yolov8 at opset %i, and may find nothing", async (opset) => {
    const model = await passing("float[N,6,M]", opset);
    await model.addNms({ layout: "yolov8" });
    expect(await results(model, { x: floats([1, 6, 4], columns) })).toEqual(found);
    expect(await results(model, { x: floats([1, 6, 1], rows[0]) })).toEqual({ boxes: [], scores: [], classes: [] });
    await expect(results(model, { x: floats([2, 6, 4]) })).rejects.toThrow();
  });

  test.each([[{ acrossClasses: true }], [{ maxDetections: 1 }], [{ scoreThreshold: 0.85 }]])(
    "keeps one with %j",
    async (args) => {
      const model = await passing("float[1,6,4]");
      await model.addNms({ layout: "yolov8", ...args });
      expect((await results(model, { x: floats([1, 6, 4], columns) })).scores).toEqual(near([0.9]));
    },
  );

  test("gives no boxes of the background", async () => {
    const model = await passing("float[1,6,4]");
    await model.addNms({ layout: "yolov8", background: true });
    expect(await results(model, { x: floats([1, 6, 4], columns) })).toMatchObject({
      scores: near([0.7]),
      classes: [1],
    });
  });

  test("reads yolov5 with key points after its classes", async () => {
    const model = await passing("float[1,4,8]");
    await model.addNms({ layout: "yolov5", classes: 2 });
    const x = rows.flatMap((row) => [...row.slice(0, 4), 0.5, ...row.slice(4).map((score) => 2 * score), 99]);
    expect(await results(model, { x: floats([1, 4, 8], x) })).toEqual(found);
  });

  test("reads boxes beside scores", async () => {
    const model = await modelFrom(
      "g (float[1,4,4] b, float[1,2,4] s) => (float[1,2,4] scores, float[1,4,4] boxes) { boxes = Identity(b) scores = Identity(s) }",
    );
    await model.addNms({ layout: "centres", relative: true, size: [10, 100] });
    const outputs = await results(model, {
      b: floats(
        [1, 4, 4],
        rows.flatMap((row) => row.slice(0, 4)),
      ),
      s: floats([1, 2, 4], columns.slice(16)),
    });
    expect(outputs).toEqual({ ...found, boxes: [600, 60, 1400, 140, 600, 60, 1400, 140] });
  });

  test.each([
    // The photo is 16 by 64 and the model's input 32 by 32, in which the box is 8, 8, 24, 16.
    ["stretch", [16, 4, 48, 8]],
    ["letterbox", [16, 0, 48, 8]],
    ["letterbox-corner", [16, 16, 48, 16]],
  ] as const)("applies YOLOX's grid, and gives the photo's pixels after a %s", async (resize, box) => {
    const raw = Array<number>(21 * 6).fill(0);
    raw.splice(6 * 6, 6, 0, 0.5, Math.log(2), 0, 1, 0.5);
    const model = await modelFrom(
      `g (float[1,3,32,32] x) => (float[1,21,6] y) <float[1,21,6] raw = {${raw.join()}}> {
        mean = ReduceMean<keepdims = 0>(x) zero = Sub(mean, mean) y = Add(raw, zero) }`,
      { opset: 11 },
    );
    await model.addImageInput({ resize });
    await model.simplify();
    await model.addNms({ layout: "yolox" });
    const outputs = await results(model, { x: bytes([1, 16, 64, 3], Array<number>(16 * 64 * 3).fill(1)) });
    expect(outputs).toEqual({ boxes: near([...box]), scores: [0.5], classes: [0] });
    if (resize === "letterbox") await expectValid(model);
  });

  test.each([
    ["float[2,6,4]", "yolov8", "batch of one"],
    ["float[1,8400,84]", "yolov8", "[1, 4 + classes, candidates]"],
    ["float[1,100,5]", "yolov5", "no room"],
    ["float[1,C,100]", "yolov8", "Give 'classes'"],
    ["float[1,100,85]", "yolox", "give 'size'"],
    ["float[1,100,4]", "corners", "no boxes and their scores"],
  ] as const)("refuses %s as %s", async (type, layout, words) => {
    await expect((await passing(type)).addNms({ layout })).rejects.toThrow(words);
  });
});

describe("addPooling", () => {
  const encoder = (opset: number) =>
    modelFrom("g (float[N,T,2] x, int64[N,T] attention_mask) => (float[N,T,2] hidden) { hidden = Identity(x) }", {
      opset,
    });
  const feeds = {
    x: floats([2, 3, 2], [2, 0, 4, 8, 99, 99, 1, 1, 1, 1, 1, 1]),
    attention_mask: new ort.Tensor("int64", BigInt64Array.of(1n, 1n, 0n, 0n, 0n, 0n), [2, 3]),
  };

  test.each([
    [7, {}, [3, 4, 0, 0]],
    [13, { normalize: true }, [0.6, 0.8, 0, 0]],
    [18, { method: "first" }, [2, 0, 1, 1]],
  ] as const)("at opset %i with %j", async (opset, args, embedding) => {
    const model = await encoder(opset);
    await model.addPooling(args);
    expect(await results(model, feeds)).toEqual({ embedding: near([...embedding]) });
  });

  test("warns if there is no mask where there may be padding", async () => {
    expect((await (await passing("float[N,T,2]")).addPooling()).warnings).toEqual([expect.stringContaining("padding")]);
    expect((await (await passing("float[N,7,2]")).addPooling()).warnings).toEqual([]);
  });

  const x = floats([2, 3, 2], [2, 0, 4, 8, NaN, Infinity, NaN, NaN, NaN, NaN, NaN, NaN]);
  const tokens = [1, 1, 0, 0, 0, 0];
  const bools = (values: number[]) => new ort.Tensor("bool", Uint8Array.from(values), [2, 3]);
  const additive = "m = Unsqueeze(bias_mask, axes) s = Add(x, m) p = Softmax(s)";

  test.each([
    ["int32[N,T] input_mask", "", { input_mask: new ort.Tensor("int32", Int32Array.from(tokens), [2, 3]) }, {}],
    ["bool[N,T] valid", "", { valid: bools(tokens) }, { mask: "valid" }],
    [
      "bool[N,T] key_padding_mask",
      "",
      { key_padding_mask: bools(tokens.map((on) => 1 - on)) },
      { maskMarks: "padding" },
    ],
    [
      "float[N,T] bias_mask",
      additive,
      {
        bias_mask: floats(
          [2, 3],
          tokens.map((on) => (on - 1) * 1e4),
        ),
      },
      {},
    ],
    [
      "bool[N,S] attention_mask, bool[N,T] decoder_attention_mask",
      "",
      { attention_mask: bools([1, 1, 1, 1, 1, 1]), decoder_attention_mask: bools(tokens) },
      {},
    ],
  ] as const)("leaves out what %s marks as padding, NaN too", async (masks, body, given, args) => {
    const model = await modelFrom(`g (float[N,T,2] x, ${masks}) => (float[N,T,2] hidden) <int64[1] axes = {2}> {
      ${body} hidden = Identity(x) }`);
    await model.addPooling(args);
    expect(await results(model, { x, ...given })).toEqual({ embedding: near([3, 4, 0, 0]) });
  });

  test.each([
    ["bool[N,T] padding_mask", "float[N,T,2]", "Identity(x)", "marks the padding in PyTorch"],
    ["int64[N,T] attention_mask", "float[N,?,2]", "Slice(x, zero, end, one, two)", "no entry for each token"],
    ["int64[N,T] input_ids", "float[T,N,2]", "Transpose<perm = [1, 0, 2]>(x)", "tokens before the batch"],
  ])("refuses %s with %s from %s", async (input, output, body, cause) => {
    const model = await modelFrom(`g (float[N,T,2] x, ${input}) => (${output} hidden)
      <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] end = {9223372036854775807}> { hidden = ${body} }`);
    await expect(model.addPooling()).rejects.toThrow(cause);
  });
});

describe("keepLastPosition", () => {
  const constants = `${weight("w", [2, 3])}, ${weight("bias", [3], 2)}, ${weight("places", [4, 3], 3)},
    ${weight("row", [1, 3], 4)}, int8[2,3] levels = {1,-2,3,4,5,-6}, float step = {0.01}, float[4] steps = {1,2,3,4}`;
  const branch = (name: string, last: string) =>
    `${name} () => (float[N,T,3] ${name}2) { ${name}1 = MatMul(x, w) ${name}2 = ${last} }`;
  const choice = (last: string) => `least = ReduceMin<keepdims = 0>(x) low = Less(least, step)
    logits = If(low) <then_branch = ${branch("a", "Add(a1, row)")}, else_branch = ${branch("b", last)}>`;

  test.each([
    ["p = MatMul(x, w) s = Add(bias, p) logits = Tanh(s)", "computes no other"],
    ["p = MatMul(x, w) s = Add(p, row) logits = LogSoftmax(s)", "computes no other"],
    [
      "q, s, z = DynamicQuantizeLinear(x) i = MatMulInteger(q, levels, z) f = Cast<to = 1>(i) m = Mul(s, bias) logits = Mul(f, m)",
      "computes no other",
    ],
    [
      "q = QuantizeLinear(x, step) d = DequantizeLinear(q, step) p = MatMul(d, w) r = QuantizeLinear(p, step) logits = DequantizeLinear(r, step)",
      "computes no other",
    ],
    [choice("Neg(b1)"), "computes no other"],
    [choice("Softmax<axis = 1>(b1)"), "still computed"],
    ["p = MatMul(x, w) r = QuantizeLinear<axis = 1>(p, steps) logits = Cast<to = 1>(r)", "still computed"],
    ["p = MatMul(x, w) logits = Add(p, places)", "still computed"],
    ["p = MatMul(x, w) logits = Softmax<axis = 1>(p)", "still computed"],
    ["p = MatMul(x, w) logits = Mul(p, p)", "still computed"],
  ])("keeps the last logits of %s", async (body, words) => {
    const model = await modelFrom(`g (float[N,T,2] x) => (float[N,T,3] logits) <${constants}> { ${body} }`);
    const feeds = { x: floats([2, 4, 2], randomNumbers(16)) };
    const all = (await results(model, feeds)).logits!;
    expect((await model.keepLastPosition()).changes).toEqual([expect.stringContaining(words)]);
    expect((await results(model, feeds)).logits).toEqual(near([...all.slice(9, 12), ...all.slice(21)]));
    expect((await model.info()).outputs).toMatchObject([{ name: "logits", shape: ["N", 1, 3] }]);
    expect((await model.keepLastPosition()).changes).toEqual([]);
  });
});
