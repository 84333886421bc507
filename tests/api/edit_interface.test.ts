import type { Model } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { floats, ort, python } from "../support/judges.js";
import { modelFrom } from "../support/models.js";
import {
  expectRefusal,
  flag,
  numbers,
  opTypes,
  runnerWithChecker,
  withFunction,
  withIf,
  withLoop,
} from "../support/surgery.js";

const run = runnerWithChecker();
const x = floats([3], [1, -2, 3]);
const z = floats([3], [10, 20, 30]);
const pair = `g (float[N] x, float[N] z, float[N] spare) => (float[N] sum, float[N] y) {
  a = Relu(x)  sum = Add(a, z)  y = Neg(sum)
}`;
const oldIr = "g (float[3] x, float[3] w) => (float[3] y) <float[3] w = {1, 2, 3}> { y = Mul(x, w) }";

async function portsOf(model: Model): Promise<string[][]> {
  const [main] = (await model.listScopes()).scopes;
  return [main!.inputs, main!.outputs];
}

describe("outputs", () => {
  test("an inner value gets its inferred type, and a contradicting one is refused", async () => {
    const model = await modelFrom(pair);
    await expectRefusal(model, () => model.addOutput({ name: "a", dtype: "int64" }), "TYPE_MISMATCH", "float32[N]");
    await expectRefusal(model, () => model.addOutput({ name: "a", shape: [1, 3] }), "SHAPE_MISMATCH", "'a'");
    await model.exposeValues({ nodes: [{ opType: "Relu" }], names: ["sum"] });
    expect((await portsOf(model))[1]).toEqual(["sum", "y", "a"]);
    expect(numbers((await run(model, { x, z, spare: z })).a)).toEqual([1, 0, 3]);
  });

  test("a type that cannot be inferred must be given", async () => {
    const model = await modelFrom(pair);
    await model.addNode({ opType: "Odd", domain: "example", inputs: ["x"], outputs: ["odd"] });
    await expectRefusal(model, () => model.addOutput({ name: "odd" }), "BAD_ARGUMENT", "'dtype' and 'shape'");
    await model.addOutput({ name: "odd", dtype: "int8", shape: ["N", 2] });
    expect((await model.getValue({ name: "odd" })).type).toBe("int8[N,2]");
  });

  test("a value in a loop comes out stacked", async () => {
    const model = await modelFrom(withLoop);
    await model.addOutput({ name: "doubled" });
    const { doubled, y } = await run(model, { x });
    expect([doubled!.dims, numbers(doubled), numbers(y)]).toEqual([
      [2, 3],
      [2, -4, 6, 6, -12, 18],
      [7, -14, 21],
    ]);
  });

  test("a value in a scan comes out stacked", async () => {
    const model = await modelFrom(`g (float start, float[3] x) => (float total, float[3] sums) {
      total, sums = Scan(start, x) <num_scan_inputs = 1, scan_output_directions = [1], body = b (float s, float e) => (float t, float o) {
        minus = Neg(e)  t = Sub(s, minus)  o = Identity(t)
      }>
    }`);
    await model.addOutput({ name: "minus" });
    expect(numbers((await run(model, { x, start: floats([], [0]) })).minus)).toEqual([-1, 2, -3]);
  });

  test("a value in a branch is empty when the other runs", async () => {
    const model = await modelFrom(withIf);
    await model.addOutput({ name: "minus" });
    expect(numbers((await run(model, { x, flag: flag(true) })).minus)).toEqual([-1, -0, -3]);
    expect((await run(model, { x, flag: flag(false) })).minus!.dims).toEqual([0]);
  });

  test("a value in a function passes through its call, if there is only one", async () => {
    const model = await modelFrom(withFunction);
    await model.addOutput({ name: "inner" });
    expect(numbers((await run(model, { x, z })).inner)).toEqual([1, -1, 3]);
    await model.addNode({ opType: "Mix", domain: "local", inputs: ["z", "x"] });
    await expectRefusal(model, () => model.addOutput({ name: "r" }), "AMBIGUOUS", "2 calls");
  });

  test("outputs are dropped by either list, and reordered", async () => {
    const model = await modelFrom(pair);
    await model.reorderOutputs({ names: ["y"] });
    expect((await portsOf(model))[1]).toEqual(["y", "sum"]);
    await expectRefusal(model, () => model.removeOutputs({ names: ["sun"] }), "NOT_FOUND", "Did you mean 'sum'");
    await model.removeOutputs({ keep: ["sum"], prune: true });
    expect(await opTypes(model)).toEqual(["Relu", "Add"]);
    expect(Object.keys(await run(model, { x, z, spare: z }))).toEqual(["sum"]);
  });
});

describe("inputs", () => {
  test("an input that names an inner value replaces its producer", async () => {
    const model = await modelFrom(pair);
    await expectRefusal(model, () => model.removeInputs({ names: ["x"] }), "VALUE_IN_USE", "Relu");
    await model.addInput({ name: "a" });
    await model.removeInputs({ names: ["x", "spare"] });
    await model.reorderInputs({ names: ["a"] });
    expect((await portsOf(model))[0]).toEqual(["a", "z"]);
    expect(numbers((await run(model, { a: x, z })).sum)).toEqual([11, 18, 33]);
  });

  test("values in a branch and in a function are fed from the model's inputs", async () => {
    const branching = await modelFrom(withIf);
    await branching.addInput({ name: "minus" });
    expect(numbers((await run(branching, { x, minus: z, flag: flag(true) })).y)).toEqual([20, 40, 60]);
    const calling = await modelFrom(withFunction);
    await calling.addInput({ name: "inner" });
    expect(numbers((await run(calling, { x, z: x, inner: z })).y)).toEqual([9, 22, 27]);
  });

  test("a new input needs its type", async () => {
    const model = await modelFrom(pair);
    await expectRefusal(model, () => model.addInput({ name: "extra" }), "BAD_ARGUMENT", "'dtype'");
    await model.addInput({ name: "extra", dtype: "int64", shape: [] });
    expect((await model.getValue({ name: "extra" })).type).toBe("int64[]");
  });

  test("the calls of a function follow its interface", async () => {
    const model = await modelFrom(withFunction);
    await model.reorderInputs({ names: ["q"], scope: "Mix" });
    expect((await model.getNode({ node: "call" })).inputs).toEqual(["z", "x"]);
    await model.freezeInput({ name: "q", values: [1, 1, 1], dtype: "float32", scope: "Mix" });
    expect(numbers((await run(model, { x, z })).y)).toEqual([0, -2, 2]);
    await expectRefusal(model, () => model.removeOutputs({ names: ["r"], scope: "Mix" }), "VALUE_IN_USE", "'y'");
  });

  test("a frozen input must fit its declaration", async () => {
    const model = await modelFrom(pair);
    await expectRefusal(model, () => model.freezeInput({ name: "z", values: [[1]] }), "SHAPE_MISMATCH", "'z'");
    await model.freezeInput({ name: "z", values: 5, shape: [3] });
    expect((await portsOf(model))[0]).toEqual(["x", "spare"]);
    expect(numbers((await run(model, { x, spare: z })).sum)).toEqual([6, 5, 8]);
  });

  test("IR 3 keeps initializers among its inputs", async () => {
    const model = await modelFrom(oldIr, { opset: 8, ir: 3 });
    await model.freezeInput({ name: "x", values: 2 });
    expect(numbers((await run(model)).y)).toEqual([2, 4, 6]);
    await model.addInput({ name: "w" });
    expect(numbers((await run(model, { w: z })).y)).toEqual([20, 40, 60]);
    await model.removeInputs({ names: ["x"] });
    expect(numbers((await run(model, { w: x })).y)).toEqual([2, -4, 6]);
  });
});

describe("types and layouts", () => {
  const image = "g (float[N,2,1,3] x) => (float[N,2,1,3] y, float[N,2,1,3] again) { y = Neg(x)  again = Neg(y) }";

  test("an input takes bytes in NHWC, and an output gives integers in NHWC", async () => {
    const model = await modelFrom(image);
    await model.setInputType({ name: "x", dtype: "uint8" });
    await model.setInputLayout({ name: "x", to: "NHWC" });
    await model.setOutputLayout({ name: "y", to: "NHWC" });
    await model.setOutputType({ name: "y", dtype: "int32" });
    expect((await model.getValue({ name: "x" })).type).toBe("uint8[N,1,3,2]");
    const { y, again } = await run(model, { x: new ort.Tensor("uint8", [1, 2, 3, 4, 5, 6], [1, 1, 3, 2]) });
    expect([y!.type, y!.dims, numbers(y)]).toEqual(["int32", [1, 1, 3, 2], [-1, -2, -3, -4, -5, -6]]);
    expect(numbers(again)).toEqual([1, 3, 5, 2, 4, 6]);
  });

  test("what does not fit is refused", async () => {
    const model = await modelFrom(image, { opset: 11 });
    await expectRefusal(model, () => model.setInputLayout({ name: "x", to: "NWC" }), "SHAPE_MISMATCH", "'x'");
    await expectRefusal(
      model,
      () => model.setInputLayout({ name: "x", from: "NCHW", to: "NHHC" }),
      "BAD_ARGUMENT",
      "NHHC",
    );
    await expectRefusal(model, () => model.setOutputType({ name: "y", dtype: "bfloat16" }), "UNSUPPORTED", "bfloat16");
  });
});

test("metadata and doc strings are set on the model, a graph, a node and a value", async () => {
  const model = await modelFrom(withIf, { ir: 10 });
  await model.setMetadata({ entries: { a: "1", b: "2" } });
  await model.setMetadata({ entries: { b: "3" }, remove: ["a"] });
  await expectRefusal(model, () => model.setMetadata({ remove: ["a"] }), "NOT_FOUND", "'a'");
  await model.setMetadata({ node: "relu", entries: { owner: "me" } });
  await model.setDocString({ scope: "main", text: "graph" });
  await model.setDocString({ value: "x", text: "input" });
  await model.setDocString({ value: "hidden", text: "inner" });
  await model.setModelInfo({ producerName: "tool", modelVersion: 7 });
  const code = `m = onnx.load_from_string(sys.stdin.buffer.read()); g = m.graph
print(*[f"{e.key}={e.value}" for e in [*m.metadata_props, *g.node[0].metadata_props]], g.doc_string, g.input[0].doc_string, g.value_info[0].doc_string, m.producer_name, m.model_version)`;
  expect(python(code, { input: await model.toBytes() }).trim()).toBe("b=3 owner=me graph input inner tool 7");
});
