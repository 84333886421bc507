// Tied weights, two models under one If, parts of a limited size, and the variants for transformers.js.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { exportVariants, mergeBranches, type Model } from "onnxsmith";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { runChain, splitForTest } from "../support/composing.js";
import { expectEditKeepsResults, expectSameResults, expectValid, floats, ort, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, randomNumbers, temporaryFolder, weight } from "../support/models.js";

const sizeOf = async (model: Model): Promise<number> => (await model.toBytes()).length;
const ids = { ids: new ort.Tensor("int64", BigInt64Array.of(3n, 0n, 17n), [3]) };

/** The transpose of `weight(_, [rows, columns])`, with `last` in place of its last element if that is given. */
function transposed(name: string, rows: number, columns: number, last?: number): string {
  const values = randomNumbers(rows * columns);
  const swapped = values.map((_, index) => values[(index % rows) * columns + Math.floor(index / rows)]!);
  if (last !== undefined) swapped[swapped.length - 1] = last;
  return `float[${columns},${rows}] ${name} = {${swapped.map((value) => value.toFixed(3)).join(",")}}`;
}

const tied = (rows: number, columns: number, last?: number): string => `g (int64[3] ids) => (float[3,${rows}] y)
  <${transposed("head", rows, columns, last)}, ${weight("table", [rows, columns])}> {
  rows = Gather(table, ids)  y = MatMul(rows, head) }`;

test.each([
  [48, 32],
  [32, 32],
])("a tied table of %i by %i is stored once, in the layout that the Gather reads", async (rows, columns) => {
  const model = await modelFrom(tied(rows, columns));
  expect((await model.dedupeInitializers()).changes).toEqual([]);
  await expectEditKeepsResults(model, ids, () => model.dedupeInitializers({ transposed: true }));
  expect((await model.info()).initializers).toMatchObject([{ name: "table", shape: [rows, columns] }]);
});

test("a matrix that differs from the transpose in one element, or lies in another branch, stays", async () => {
  const branches = `g (bool c, float[2,48] x) => (float[2,32] y) { y = If(c) <
    then_branch = t () => (float[2,32] a) <${weight("w", [48, 32])}> { a = MatMul(x, w) },
    else_branch = e () => (float[2,32] b) <${transposed("v", 48, 32)}> { b = Gemm<transB = 1>(x, v) }> }`;
  for (const text of [tied(48, 32, 0.5), branches]) {
    const model = await modelFrom(text);
    expect((await model.dedupeInitializers({ transposed: true })).changes).toEqual([]);
  }
});

const isTable = ({ elementCount }: { elementCount: number }): boolean => elementCount >= 128 * 32;
const tablesOf = async (model: Model) => (await model.info()).initializers.filter(isTable);
const samples = [{ ids: { dtype: "int64" as const, shape: [3], data: ids.ids.data as BigInt64Array } }];

/** In decibels. */
function ratioOf(expected: ort.Tensor, actual: ort.Tensor): number {
  const [signal, other] = [expected.data, actual.data] as [Float32Array, Float32Array];
  const power = (at: (index: number) => number) => signal.reduce((sum, _, index) => sum + at(index) ** 2, 0);
  return 10 * Math.log10(power((index) => signal[index]!) / power((index) => other[index]! - signal[index]!));
}

const laterSteps: Record<string, (model: Model) => Promise<unknown>> = {
  float16: (model) => model.convertToFloat16(),
  weights: (model) => model.quantize({ mode: "weights" }),
  "standard weights": (model) => model.quantize({ mode: "weights", operators: "onnx" }),
  dynamic: (model) => model.quantize({ mode: "dynamic" }),
  "dynamic with a wide head": (model) => model.quantize({ mode: "dynamic", precisions: { y: "wide" } }),
  static: (model) => model.quantize({ mode: "static", samples }),
};

test.each(Object.keys(laterSteps))("a tied table is still stored once after %s and simplify", async (step) => {
  const model = await modelFrom(tied(128, 64));
  const { y } = await runInOrt(model, ids);
  await model.dedupeInitializers({ transposed: true });
  await laterSteps[step]!(model);
  await model.simplify();
  expect(await tablesOf(model)).toHaveLength(1);
  expect(ratioOf(y!, (await runInOrt(model, ids)).y!)).toBeGreaterThan(30);
});

test("a table stays in float with the product that shares it", async () => {
  const model = await modelFrom(tied(128, 64));
  await model.dedupeInitializers({ transposed: true });
  await expect(model.quantize({ mode: "weights", keepOps: ["MatMul"] })).rejects.toThrow("nothing to quantize");
});

const decoderWith = (activation: string) =>
  modelFrom(`g (int64[1,3] ids) => (float[1,3,128] logits)
    <${transposed("head", 128, 64)}, ${weight("table", [128, 64])}, ${weight("w", [64, 64], 2)}> {
    rows = Gather(table, ids)  inner = MatMul(rows, w)  active = ${activation}(inner)  logits = MatMul(active, head) }`);
const batchOfIds = new ort.Tensor("int64", ids.ids.data, [1, 3]);

/** With the optimizations, which are what reads the constants of a DequantizeLinear. */
async function logitsOf(model: Model, branch: boolean): Promise<ort.Tensor> {
  const session = await ort.InferenceSession.create(await model.toBytes(), { graphOptimizationLevel: "all" });
  const { logits } = await session.run({ ids: batchOfIds, use_cache_branch: new ort.Tensor("bool", [branch], [1]) });
  await session.release();
  return logits!;
}

test.each([
  { mode: "weights" },
  { mode: "weights", operators: "onnx" },
  { mode: "dynamic" },
  { mode: "static", samples: [{ ids: [[3, 0, 17]], use_cache_branch: [false] }] },
] as const)("a merged model shares its weights after quantize with %j, and gives last logits", async (args) => {
  const sources = [await decoderWith("Tanh"), await decoderWith("Sigmoid")] as const;
  const merged = closeAfterTest(await mergeBranches(...sources));
  await merged.dedupeInitializers({ transposed: true });
  await merged.quantize(args);
  expect((await merged.info()).initializers.filter(({ elementCount }) => elementCount >= 2048)).toHaveLength(2);
  expect((await merged.keepLastPosition()).changes).toEqual([expect.stringContaining("computes no other")]);
  for (const [index, source] of sources.entries()) {
    const all = (await runInOrt(source, { ids: batchOfIds })).logits!.data as Float32Array;
    expect(ratioOf(floats([1, 1, 128], [...all.slice(256)]), await logitsOf(merged, index === 0))).toBeGreaterThan(12);
  }
});

test("weights behind a DequantizeLinear stay in their branch, where ONNX Runtime can load them", async () => {
  const source = await decoderWith("Tanh");
  await source.quantize({ mode: "weights", operators: "onnx" });
  const merged = closeAfterTest(await mergeBranches(source, source));
  expect(merged.mergeReport.warnings[0]).toContain("merge the float models and then quantize");
  expect(ratioOf((await runInOrt(source, { ids: batchOfIds })).logits!, await logitsOf(merged, true))).toBeGreaterThan(
    35,
  );
});

test("simplify gives each integer product zero points of its own", async () => {
  const model = await modelFrom(`g (float[2,64] x) => (float[2,64] y)
    <${weight("v", [64, 64])}, ${weight("w", [64, 64], 2)}> { h = MatMul(x, v)  y = MatMul(h, w) }`);
  await model.quantize({ mode: "dynamic" });
  await model.simplify();
  const { initializers } = await model.info();
  expect(initializers.filter(({ dtype, shape }) => dtype === "int8" && shape.length === 1)).toHaveLength(2);
});

const first = `g (float[B,S,32] x, float[B,32] hidden) => (float[B,S,32] y, float[B,32] memory, float[B,S,32] present)
  <${weight("w", [32, 32])}, ${weight("m", [32, 32], 2)}, int64[1] axes = {1}> {
  memory = MatMul(hidden, m)  past = Unsqueeze(memory, axes)  present = MatMul(x, w)  y = Add(present, past) }`;
const later = `g (float[B,1,32] x, float[B,P,32] past) => (float[B,T,32] present, float[B,1,32] y)
  <${weight("m", [32, 32])}, ${weight("w", [32, 32], 3)}, int64[1] axes = {2}> {
  hidden = MatMul(x, m)  present = Concat<axis = 1>(past, hidden)  y = MatMul(hidden, w) }`;

test("mergeBranches runs either model, and stores equal weights once whatever their names", async () => {
  const [ifTrue, ifFalse] = [await modelFrom(later, { opset: 14 }), await modelFrom(first)];
  const merged = closeAfterTest(await mergeBranches(ifTrue, ifFalse, { condition: "cached" }));
  await expectValid(merged);
  const { inputs, initializers } = await merged.info();
  expect(inputs.map(({ name, shape }) => [name, shape])).toEqual([
    ["x", ["B", "S", 32]],
    ["hidden", ["B", 32]],
    ["past", ["B", "P", 32]],
    ["cached", [1]],
  ]);
  expect(initializers.filter(({ shape }) => shape?.length === 2)).toHaveLength(3);
  const cached = (value: boolean) => new ort.Tensor("bool", [value], [1]);
  const [hidden, past, prompt, token] = [floats([2, 32]), floats([2, 4, 32]), floats([2, 5, 32]), floats([2, 1, 32])];
  expectSameResults(
    await runInOrt(merged, { x: prompt, hidden, past, cached: cached(false) }),
    await runInOrt(ifFalse, { x: prompt, hidden }),
  );
  const { memory, ...rest } = await runInOrt(merged, { x: token, hidden, past, cached: cached(true) });
  expectSameResults(rest, await runInOrt(ifTrue, { x: token, past }));
  expect(memory!.dims).toEqual([0, 32]);
});

test("merge-branches verifies each branch, and warns if the cache is on the wrong side", async () => {
  const folder = temporaryFolder();
  await (await modelFrom(first.replaceAll("past", "lifted"))).save(join(folder, "first.onnx"));
  await (await modelFrom(later.replaceAll("hidden", "memory"))).save(join(folder, "later.onnx"));
  const { status, stdout, stderr } = cli(
    folder,
    "merge-branches",
    "first.onnx",
    "later.onnx",
    "-o",
    "out.onnx",
    "--verify",
    "--json",
  );
  expect(status, stderr).toBe(0);
  expect(stderr).toContain("swap the two models");
  const compared = (...names: string[]) => ({ ok: true, outputs: names.map((name) => ({ name })) });
  expect(JSON.parse(stdout)).toMatchObject({
    verification: { ifTrue: compared("y", "memory", "present"), ifFalse: compared("present", "y") },
  });
});

test("mergeBranches takes old opsets, functions of one name and outputs that are weights", async () => {
  const text = (op: string, seed: number) => `<ir_version: 8, opset_import: ["": 9, "own": 1]>
    g (float[400] x) => (float[400] y, float[400] w) <${weight("w", [400], seed)}> { s = Add(x, w)  y = own.F(s) }
    <domain: "own", opset_import: ["": 9]> F (a) => (b) { b = ${op}(a) }`;
  const models = [await modelFrom(text("Neg", 1)), await modelFrom(text("Abs", 2))] as const;
  const merged = closeAfterTest(await mergeBranches(...models));
  await expectValid(merged);
  const x = floats([400]);
  for (const [index, model] of models.entries()) {
    const condition = new ort.Tensor("bool", [index === 0], [1]);
    expectSameResults(await runInOrt(merged, { x, use_cache_branch: condition }), await runInOrt(model, { x }));
  }
});

test.each([
  ["g (int32[2] x) => (int32[2] y) { y = Neg(x) }", "The input 'x' is float32[2] in the model for false and int32[2]"],
  ["g (float[2] x) => (float[2] y, float n) { y = Neg(x)  n = ReduceSum<keepdims = 0>(x) }", "no empty tensor"],
  ["g (float[2] y) => (float[2] z) { z = Neg(y) }", "'y' is both an input and an output"],
  ["g (float[2] use_cache_branch) => (float[2] y) { y = Neg(use_cache_branch) }", "Give the condition another name"],
])("mergeBranches refuses %s", async (text, cause) => {
  const plain = await modelFrom("g (float[2] x) => (float[2] y) { y = Abs(x) }");
  await expect(mergeBranches(await modelFrom(text), plain)).rejects.toThrow(cause);
});

test("a split by size makes the fewest parts that fit, and names a node that cannot", async () => {
  const layers = [0, 1, 2, 3, 4, 5, 6];
  const model = await modelFrom(`g (float[2,64] v0) => (float[2,64] v7)
    <${layers.map((index) => weight(`w${index}`, [64, 64], index + 1)).join(",")}> {
    ${layers.map((index) => `[layer${index}] v${index + 1} = MatMul(v${index}, w${index})`).join("\n")} }`);
  const feeds = { v0: floats([2, 64]) };
  for (const [maxSize, count] of [
    [20_000, 7],
    [52_000, 3],
    [1_000_000, 1],
  ] as const) {
    const parts = await splitForTest(model, { maxSize });
    expect(parts).toHaveLength(count);
    for (const part of parts) expect(await sizeOf(part)).toBeLessThanOrEqual(maxSize);
    expectSameResults({ v7: (await runChain(parts, feeds)).v7! }, await runInOrt(model, feeds));
  }
  await expect(model.split({ maxSize: "16kB" })).rejects.toThrow(/only MatMul node 'layer\d' and its weights/);
});

test("each variant is smaller than the original, and has the error that is reported", async () => {
  const model = await modelFrom(tied(128, 64));
  const expected = (await runInOrt(model, ids)).y!;
  const sizes: Record<string, number> = {};
  for await (const variant of exportVariants(model, { samples, variants: ["fp32", "q8", "q4"] })) {
    sizes[variant.fileName] = await sizeOf(variant.model);
    if (variant.dtype === "fp32") continue;
    const ratio = ratioOf(expected, (await runInOrt(variant.model, ids)).y!);
    expect(variant.outputs![0]!.signalToNoise).toBeCloseTo(ratio, 0);
  }
  expect(Object.keys(sizes)).toEqual(["model.onnx", "model_quantized.onnx", "model_q4.onnx"]);
  expect(sizes["model.onnx"]).toBeLessThan(0.51 * (await sizeOf(model)));
  expect(Math.max(sizes["model_quantized.onnx"]!, sizes["model_q4.onnx"]!)).toBeLessThan(0.5 * sizes["model.onnx"]!);
});

test("the variants of a model that is not float32 are refused, since their names would be untrue", async () => {
  const model = await modelFrom(tied(128, 64));
  await model.convertToFloat16();
  await expect(exportVariants(model).next()).rejects.toThrow("in 16 bits already");
});

test("export-variants writes the usual five under their names, or nothing", async () => {
  const folder = temporaryFolder();
  await (await modelFrom(tied(128, 64))).save(join(folder, "net.onnx"));
  expect(cli(folder, "export-variants", "net.onnx", "onnx", "--variants", "fp32,q5").stderr).toContain("'q5' is not");
  expect(readdirSync(folder)).toEqual(["net.onnx"]);
  const { status, stdout, stderr } = cli(folder, "export-variants", "net.onnx", "onnx");
  expect(status, stderr).toBe(0);
  const names = ["net.onnx", "net_fp16.onnx", "net_q4.onnx", "net_q4f16.onnx", "net_quantized.onnx"];
  expect(readdirSync(join(folder, "onnx")).sort()).toEqual(names);
  expect(stdout).toMatch(/q4f16 +net_q4f16.onnx +0.0 MB +y: \d+\.\d dB/);
  const size = (name: string): number => statSync(join(folder, "onnx", name)).size;
  expect(size("net_fp16.onnx")).toBeLessThan(0.55 * size("net.onnx"));
});
