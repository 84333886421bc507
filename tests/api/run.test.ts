import { readFileSync } from "node:fs";
import { join } from "node:path";
import { openModel, readNpz, type TensorData, writeNpz } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { floats, ort, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";

const numbers = (tensor: TensorData | undefined) => Array.from(tensor!.data as Float32Array, Number);
const withMl = `<ir_version: 9, opset_import: ["": 18, "ai.onnx.ml": 3]>`;
const twoSteps = `g (float[N,3] x) => (float[N,3] y) { hidden = Relu(x) y = Neg(hidden) }`;

async function generatedFor(text: string, options = {}): Promise<Record<string, TensorData>> {
  let inputs: Record<string, TensorData> = {};
  await (await modelFrom(text)).run({}, { ...options, onInputs: (used) => (inputs = used) });
  return inputs;
}

describe("given inputs", () => {
  test.each([
    ["a typed array", Float32Array.of(1, -2, 3, 4, 5, -6)],
    ["a wider typed array", Float64Array.of(1, -2, 3, 4, 5, -6)],
    [
      "nested lists",
      [
        [1, -2, 3],
        [4, 5, -6],
      ],
    ],
    ["a shape and data", { shape: [2, 3], data: Int32Array.of(1, -2, 3, 4, 5, -6) }],
  ])("may be %s", async (_, x) => {
    const { y } = await (await modelFrom(twoSteps)).run({ x });
    expect(y).toEqual({ dtype: "float32", shape: [2, 3], data: Float32Array.of(-1, -0, -3, -4, -5, -0) });
  });

  test.each([
    [{ X: [1, 2, 3] }, "NOT_FOUND", "The inputs are 'x'"],
    [{ x: [1, 2] }, "SHAPE_MISMATCH", "2 elements do not fill"],
    [{ x: [[1, 2]] }, "SHAPE_MISMATCH", "has shape [N,3], but was given [1,2]"],
    [{ x: [[1, 2, 3], [4]] }, "BAD_VALUE", "differ in length"],
    [{ x: ["1", "2", "3"] }, "TYPE_MISMATCH", "cannot hold '1'"],
  ])("refuses %j", async (inputs, code, words) => {
    const failure = (await modelFrom(twoSteps)).run(inputs);
    await expect(failure).rejects.toMatchObject({ code, message: expect.stringContaining(words) as string });
  });

  test("keep integers exact, and refuse those that do not fit", async () => {
    const model = await modelFrom(
      `g (int64 big, uint8 small) => (int64 a, uint8 b) { a = Identity(big) b = Identity(small) }`,
    );
    expect((await model.run({ big: 2n ** 62n + 1n, small: 255 })).a!.data).toEqual(BigInt64Array.of(2n ** 62n + 1n));
    await expect(model.run({ small: 256 })).rejects.toThrow("cannot hold '256'");
    await expect(model.run({ big: 0.5 })).rejects.toThrow("cannot hold '0.5'");
  });

  test("round to float16 as the runtime does", async () => {
    const values = [0, 1e-8, 3e-8, 6e-5, 0.1, 1 + 2 ** -11, 1 + 3 * 2 ** -11, -2047.5, 65504, 65520].map(Math.fround);
    const ours = await modelFrom(`g (float16[N] x) => (float16[N] y) { y = Identity(x) }`);
    const theirs = await modelFrom(`g (float[N] x) => (float16[N] y) { y = Cast<to = 10>(x) }`);
    expect((await ours.run({ x: values })).y!.data).toEqual((await theirs.run({ x: values })).y!.data);
  });
});

describe("generated inputs", () => {
  test("follow the seed, sizes and ranges", async () => {
    const options = { sizes: { N: 50 }, ranges: { x: [10, 12] } };
    const { x } = await generatedFor(twoSteps, options);
    expect(x!.shape).toEqual([50, 3]);
    expect([Math.floor(Math.min(...numbers(x))), Math.ceil(Math.max(...numbers(x)))]).toEqual([10, 12]);
    expect((await generatedFor(twoSteps, options)).x).toEqual(x);
    expect((await generatedFor(twoSteps, { ...options, seed: 1 })).x).not.toEqual(x);
    await expect(generatedFor(twoSteps, { sizes: { n: 2 } })).rejects.toThrow("The symbols are 'N'");
  });

  test("suit a language model: ids within the table, and a mask over the cache and the new tokens", async () => {
    const { ids, mask, past } = await generatedFor(
      `g (int64[batch,seq] ids, float[batch,total] mask, float[batch,past_seq] past) => (float[batch,total] y)
        <${weight("table", [5])}> { words = Gather(table, ids) all = Concat<axis = 1>(past, words) y = Mul(all, mask) }`,
      { sizes: { seq: 100 } },
    );
    expect(new Set(numbers(ids))).toEqual(new Set([0, 1, 2, 3, 4]));
    expect(mask!.shape).toEqual([1, 100 + past!.shape[1]!]);
    expect(new Set(numbers(mask))).toEqual(new Set([1]));
  });

  test("are searched for when the model takes only one size", async () => {
    const { x } = await generatedFor(
      `g (float[N,M] x) => (float[N,1] y) <${weight("w", [128, 1])}> { y = MatMul(x, w) }`,
    );
    expect(x!.shape).toEqual([1, 128]);
  });

  test("treat a negative size as unknown", async () => {
    const { x } = await generatedFor(`g (float[-1,3] x) => (float[-1,3] y) { y = Neg(x) }`);
    expect(x!.shape).toEqual([1, 3]);
  });

  test("avoid a division by zero", async () => {
    const { b } = await generatedFor(`g (int32[20] a, int32[20] b) => (int32[20] y) { y = Div(a, b) }`);
    expect(numbers(b)).not.toContain(0);
  });
});

describe("results", () => {
  test("include inner values, and the model stays as it was", async () => {
    const model = await modelFrom(twoSteps);
    const before = await model.toBytes();
    const results = await model.run({ x: [1, -2, 3] }, { outputs: ["hidden", "x"] });
    expect([numbers(results.hidden), numbers(results.x), results.y]).toEqual([[1, 0, 3], [1, -2, 3], undefined]);
    expect(await model.toBytes()).toEqual(before);
  });

  test("include values of branches and loops", async () => {
    const model = await modelFrom(`g (float[2] x, bool flag) => (float[2] y, float[2] z) <int64 count = {3}> {
      y = If(flag) <then_branch = t () => (float[2] a) { inside = Neg(x) a = Abs(inside) }, else_branch = e () => (float[2] b) { b = Abs(x) }>
      z = Loop(count, , x) <body = b (int64 i, bool go, float[2] sum) => (bool on, float[2] next) {
        on = Identity(go) doubled = Add(sum, sum) next = Relu(doubled) }>
    }`);
    const taken = await model.run({ x: [1, 2], flag: true }, { outputs: ["inside", "doubled"] });
    expect([numbers(taken.inside), taken.doubled!.shape, numbers(taken.doubled)]).toEqual([
      [-1, -2],
      [3, 2],
      [2, 4, 4, 8, 8, 16],
    ]);
    expect((await model.run({ flag: false }, { outputs: ["inside"] })).inside!.shape).toEqual([0]);
  });

  test("reach up to an operator that the runtime lacks", async () => {
    const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "acme": 1]>
      g (float[2] x) => (float[2] y) { hidden = Neg(x) y = acme.Secret(hidden) }`);
    expect(numbers((await model.run({ x: [1, 2] }, { outputs: ["hidden"] })).hidden)).toEqual([-1, -2]);
    await expect(model.run()).rejects.toMatchObject({
      code: "RUNTIME",
      message: expect.stringContaining("Secret") as string,
    });
  });

  test("include sequences, maps and types that JavaScript's runtime cannot pass", async () => {
    const model = await modelFrom(`${withMl}
      g (map(string, float) features, bfloat16[3] x) => (seq(map(int64, float)) scores, seq(float[]) pieces, bfloat16[3] same)
        <int64[2] lengths = {1, 2}> {
        row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(features)
        scores = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 9]>(row)
        wide = Cast<to = 1>(x)
        pieces = SplitToSequence(wide, lengths)
        same = Identity(x)
      }`);
    const results = await model.run({ features: [0.25, 0.75], x: [1, 2, 1 + 2 ** -10] });
    expect(Object.fromEntries(Object.entries(results).map(([name, tensor]) => [name, numbers(tensor)]))).toEqual({
      scores: [0.25, 0.75],
      "pieces[0]": [1],
      "pieces[1]": [2, 1],
      same: [1, 2, 1],
    });
  });

  test("come from a subgraph's large weights", async () => {
    const model = await modelFrom(`g (float[1,130] x, bool flag) => (float[1,130] y) {
      y = If(flag) <else_branch = e () => (float[1,130] b) { b = Neg(x) },
        then_branch = t () => (float[1,130] a) <${weight("w", [130, 130])}> { a = MatMul(x, w) }>
    }`);
    const [x, flag] = [floats([1, 130]), new ort.Tensor("bool", [true], [])];
    const { y } = await model.run({ x: x.data as Float32Array, flag: true }, { optimize: false });
    expect(y!.data).toEqual((await runInOrt(model, { x, flag })).y!.data);
  });

  test("come from external data too", async () => {
    const model = await modelFrom(
      `g (float[1,300] x) => (float[1,300] y) <${weight("w", [300, 300])}> { y = MatMul(x, w) }`,
    );
    const path = join(temporaryFolder(), "model.onnx");
    await model.save(path, { form: "external" });
    const x = floats([1, 300]);
    const { y } = await closeAfterTest(await openModel(path)).run({ x: x.data as Float32Array }, { optimize: false });
    expect(y!.data).toEqual((await runInOrt(model, { x })).y!.data);
    const bare = closeAfterTest(await openModel(readFileSync(path)));
    await expect(bare.run()).rejects.toMatchObject({
      code: "MISSING_DATA",
      message: expect.stringContaining("model.onnx.data") as string,
    });
  });
});

test("an endless run is cancelled, and the next one works", async () => {
  const model = await modelFrom(`g (float[1] x, bool forever) => (float[1] y) {
    y = Loop("", forever, x) <body = b (int64 i, bool go, float[1] a) => (bool on, float[1] b) { on = Identity(go) b = Neg(a) }>
  }`);
  const controller = new AbortController();
  const onProgress = ({ activity }: { activity: string }) => {
    if (activity.startsWith("Running")) setTimeout(() => controller.abort(), 50);
  };
  await expect(model.run({ forever: true }, { signal: controller.signal, onProgress })).rejects.toMatchObject({
    code: "CANCELLED",
  });
  expect(numbers((await model.run({ x: [2], forever: false })).y)).toEqual([2]);
});

test("a .npz file keeps names, types and shapes", async () => {
  const tensors: Record<string, TensorData> = {
    "/block/conv:0": { dtype: "float16", shape: [1, 2], data: Uint16Array.of(0x3c00, 0xc000) },
    words: { dtype: "string", shape: [2], data: ["a", "活性"] },
    scalar: { dtype: "int64", shape: [], data: BigInt64Array.of(-(2n ** 63n)) },
    empty: { dtype: "bool", shape: [0, 3], data: new Uint8Array() },
  };
  const bytes = await writeNpz(tensors);
  expect(await readNpz(bytes)).toEqual(tensors);
  await expect(readNpz(bytes.subarray(0, 200))).rejects.toMatchObject({ code: "BAD_VALUE" });
});

test("the session is kept until the model changes", async () => {
  const model = await modelFrom("g (float[1] x) => (float[1] y) <float c = {2}> { y = Mul(x, c) }");
  let loads = 0;
  const onProgress = ({ activity }: { activity: string }) => void (loads += Number(activity.startsWith("Loading")));
  const run = async (x: number) => [(await model.run({ x: [x] }, { onProgress })).y!.data[0], loads].join(" after ");
  expect(await Promise.all([run(1), run(2)])).toEqual(["2 after 1", "4 after 1"]);
  const edit = model.setConstant({ name: "c", values: 3 });
  expect([await run(1), await run(2)]).toEqual(["3 after 2", "6 after 2"]);
  await edit;
  await model.undo();
  expect(await run(1)).toBe("2 after 3");
  model.close();
  await expect(run(1)).rejects.toMatchObject({ code: "CLOSED" });
});

test("a size that is an expression follows its symbols", async () => {
  const model = await modelFrom(
    "g (float[H] x, float[A] half, float[B] rest) => (float[?] y) { y = Concat<axis = 0>(x, half, rest) }",
  );
  await model.setShapes({ inputs: { half: ["floor(H/2)"], rest: ["2*(H - 1) + 3"] }, force: true });
  expect((await model.run({}, { sizes: { H: 7 } })).y!.shape).toEqual([7 + 3 + 15]);
});

test("an input's default can be overridden, for one run", async () => {
  const model = await modelFrom("g (float[1] x, float k) => (float[1] y) <float k = {2}> { y = Mul(x, k) }");
  expect((await model.run({ x: [5], k: 3 })).y!.data[0]).toBe(15);
  expect((await model.run({ x: [5] })).y!.data[0]).toBe(10);
});
