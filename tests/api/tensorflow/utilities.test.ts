import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as tf from "onnxsmith/tensorflow";
import { expect, test } from "vitest";
import { python } from "../../support/judges.js";
import { modelFrom, temporaryFolder } from "../../support/models.js";
import { attr, type Bytes, DT, float, GraphWriter, int, nested, raw, varint } from "../../support/graph_writer.js";
import { sample } from "./reference.js";

async function lastNode(g: GraphWriter): Promise<tf.NodeDef> {
  return (await tf.readGraphDef(g.bytes())).nodes.at(-1)!;
}

async function tensorOf(dtype: number, shape: number[], ...fields: Bytes[]): Promise<tf.TensorProto> {
  const g = new GraphWriter();
  g.constant(dtype, shape, ...fields);
  return (await tf.getNodeAttr(await lastNode(g), "value")) as tf.TensorProto;
}

test("attributes of every kind are decoded, and translated for ONNX", async () => {
  const g = new GraphWriter();
  const plain = { padding: "SAME", axis: -1, keep: true, strides: [1, 2] };
  g.named("n", "Cast", ["a:1", "^b"], {
    ...plain,
    alpha: attr.float(0.1),
    T: attr.type(DT.float),
    DstT: attr.type(DT.int64),
    shape: attr.shape([-1, 3]),
    body: attr.func("f"),
    _class: "loc",
  });
  const node = await lastNode(g);
  expect(node).toMatchObject({ name: "n", op: "Cast", inputs: ["a:1", "^b"] });
  expect(await tf.getNodeAttr(node, "DstT")).toBe(DT.int64);
  expect(await tf.getNodeAttr(node, "body")).toBe("f");
  expect(await tf.getNodeShapeAttr(node)).toEqual([-1, 3]);
  expect(await tf.readNodeAttrs(node)).toEqual({ ...plain, alpha: 0.1, to: 7, shape: [-1, 3] });
  await expect(tf.getNodeAttr(node, "beta")).rejects.toMatchObject({ code: "NOT_FOUND" });
  g.op("Dequantize", [], { T: attr.type(11), shape: attr.shape(null) });
  expect(await tf.readNodeAttrs(await lastNode(g))).toEqual({ T: 3 });
  expect(await tf.getNodeShapeAttr(await lastNode(g))).toBeNull();
});

test.each<[string, number, Bytes[], ArrayLike<unknown>]>([
  ["float32", DT.float, [nested(4, raw(Float32Array.of(1, 2, 3)))], Float32Array.of(1, 2, 3)],
  ["float32", DT.float, [float(5, 1), float(5, 2)], Float32Array.of(1, 2, 2)],
  ["float32", DT.float, [], Float32Array.of(0, 0, 0)],
  ["float64", DT.double, [nested(6, raw(Float64Array.of(0.1)))], Float64Array.of(0.1, 0.1, 0.1)],
  ["int8", 6, [nested(7, varint(-1), varint(2), varint(3))], Int8Array.of(-1, 2, 3)],
  ["int64", DT.int64, [int(10, 2n ** 62n + 1n)], new BigInt64Array(3).fill(2n ** 62n + 1n)],
  ["uint32", 22, [int(16, 2 ** 32 - 1)], new Uint32Array(3).fill(2 ** 32 - 1)],
  ["uint64", 23, [int(17, 2n ** 64n - 1n)], new BigUint64Array(3).fill(2n ** 64n - 1n)],
  ["bool", DT.bool, [int(11, 0), int(11, 1)], Uint8Array.of(0, 1, 1)],
  ["float16", DT.half, [int(13, 0x3c00)], new Uint16Array(3).fill(0x3c00)],
  ["bfloat16", 14, [int(13, 0x3f80)], new Uint16Array(3).fill(0x3f80)],
  ["complex64", 8, [float(9, 1), float(9, 2)], Float32Array.of(1, 2, 1, 2, 1, 2)],
  ["string", DT.string, [nested(8, "a"), nested(8, "é")], ["a", "é", "é"]],
  ["string", DT.string, [nested(4, "\x01\x00\x02abc")], ["a", "", "bc"]],
])("tensor data is decoded: %s, form %#", async (dtype, number, fields, data) => {
  expect(await tf.getTensorData(await tensorOf(number, [3], ...fields))).toEqual({ dtype, shape: [3], data });
});

test("data that does not fit its shape is refused", async () => {
  await expect(tf.getTensorData(await tensorOf(DT.float, [1], float(5, 1), float(5, 2)))).rejects.toThrow(/do not fit/);
  await expect(tf.getTensorData(await tensorOf(DT.float, [2], nested(4, "1234")))).rejects.toThrow(/needs 8 bytes/);
  await expect(tf.getTensorData(await tensorOf(DT.float, [2 ** 20, 2 ** 20]))).rejects.toMatchObject({ code: "LIMIT" });
});

test("a large tensor is read from a path, bytes or a Blob only when asked for", async () => {
  const g = new GraphWriter();
  const weights = sample([40, 50]);
  g.floats(weights);
  const path = join(temporaryFolder(), "graph.pb");
  writeFileSync(path, g.bytes());
  for (const source of [path, g.bytes(), new Blob([new Uint8Array(g.bytes())])]) {
    const node = (await tf.readGraphDef(source)).nodes[0]!;
    expect(node.encoded.length).toBeLessThan(200);
    const { data } = await tf.getTensorData((await tf.getNodeAttr(node, "value")) as tf.TensorProto);
    expect(data).toEqual(Float32Array.from(weights.data));
  }
});

test("Python's onnx reads the tensors, value infos and models that are saved", async () => {
  const folder = join(temporaryFolder(), "new", "folder");
  const names = new tf.NameCounter();
  await tf.saveProtobuf(
    join(folder, "tensor"),
    await tf.convertTensorToOnnx(await tensorOf(DT.int32, [2], int(7, -5)), "w"),
  );
  await tf.saveProtobuf(join(folder, "info"), await names.makeValueInfo("s", new tf.SeqType(1), [-1, 3]), {
    asText: true,
  });
  const model = await modelFrom("main (float[1] x) => (float[1] y) { y = Relu(x) }");
  await tf.saveProtobuf(join(folder, "text"), model, { asText: true });
  await tf.saveProtobuf(join(folder, "binary"), model);
  const code = `from google.protobuf.text_format import Parse
tensor = onnx.load_tensor("tensor")
info = Parse(open("info").read(), onnx.ValueInfoProto())
print(tensor.name, onnx.numpy_helper.to_array(tensor).tolist(), info == onnx.helper.make_tensor_sequence_value_info("s", 1, ["unk__2", 3]))
print(Parse(open("text").read(), onnx.ModelProto()) == onnx.load("binary"))`;
  expect(python(code, { cwd: folder })).toBe("w [-5, -5] True\nTrue\n");
  expect(readFileSync(join(folder, "text"), "utf8")).toContain('op_type: "Relu"');
});

test("bytes that are no message are not saved as text", async () => {
  const whole = await tf.convertTensorToOnnx(await tensorOf(DT.int32, [2], int(7, -5)), "w");
  const cut = { ...whole, encoded: whole.encoded.subarray(0, -1) };
  await expect(tf.saveProtobuf(join(temporaryFolder(), "cut"), cut, { asText: true })).rejects.toMatchObject({
    code: "BAD_ARGUMENT",
  });
});

test("types map between TensorFlow, ONNX and arrays", async () => {
  const pairs = { 0: 0, 1: 1, 2: 11, 3: 6, 9: 7, 13: 6, 14: 16, 15: 5, 16: 4, 19: 10, 20: 7, 21: 0, 23: 13, 101: 1 };
  for (const [from, to] of Object.entries(pairs)) expect(await tf.mapTensorFlowDtype(Number(from))).toBe(to);
  await expect(tf.mapTensorFlowDtype(50)).rejects.toMatchObject({ code: "UNSUPPORTED" });
  expect(
    await Promise.all([new BigInt64Array(1), Float64Array, ["a"], "float16" as const].map(tf.mapArrayToOnnxDtype)),
  ).toEqual([7, 11, 8, 10]);
  expect(await Promise.all([1, 7, 8, 9].map(tf.mapOnnxToArrayType))).toEqual([
    Float32Array,
    BigInt64Array,
    Array,
    Uint8Array,
  ]);
  await expect(tf.mapOnnxToArrayType(99)).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
  expect([1, 7].map((dtype) => new tf.SeqType(1).equals(new tf.SeqType(dtype)))).toEqual([true, false]);
});

test("names count from 2, and past those in a model's subgraphs", async () => {
  const model = await modelFrom(`main (bool c) => (bool y) {
    y = If(c) <then_branch = yes () => (bool a__41) { a__41 = Not(c) }, else_branch = no () => (bool b) { b = Not(c) }>
  }`);
  const names = new tf.NameCounter();
  expect(await Promise.all([names.setName("a"), names.makeOnnxShape([-1, 0, -1]), names.makeOnnxShape(null)])).toEqual([
    "a__2",
    ["unk__3", 0, "unk__4"],
    null,
  ]);
  await names.initialize(model);
  expect(await names.setName("a")).toBe("a__42");
  expect(await new tf.NameCounter().setName("a")).toBe("a__2");
  expect((await tf.getSubgraphs(model)).map(({ name }) => name)).toEqual(["main", "yes", "no"]);
});

test("ports, opsets, domains and shapes", async () => {
  expect([await tf.addPortToName("a"), await tf.addPortToName("a", 2)]).toEqual(["a:0", "a:2"]);
  expect(await Promise.all([null, 0, 17].map(tf.findOpset))).toEqual([14, 14, 17]);
  expect(await Promise.all([null, "", "ai.onnx", "ai.onnx.ml"].map(tf.isOnnxDomain))).toEqual([
    true,
    true,
    true,
    false,
  ]);
  expect([await tf.areShapesEqual(null, null), await tf.areShapesEqual([-1, 2], [-1, 2])]).toEqual([true, true]);
  expect([await tf.areShapesEqual(null, []), await tf.areShapesEqual([-1], [2])]).toEqual([false, false]);
  await expect(tf.areShapesEqual(3 as never, [3])).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
});

test("one node's shapes and types are inferred strictly", async () => {
  const node = (opType: string, attributes = {}) => ({ opType, inputs: ["a", "b"], outputs: ["y"], attributes });
  expect(
    await tf.inferOnnxShapeDtype(
      node("Concat", { axis: 1 }),
      14,
      [
        [-1, 2],
        [-1, 3],
      ],
      [7, 7],
    ),
  ).toEqual({ shapes: [[-1, 5]], dtypes: [7] });
  expect(await tf.inferOnnxShapeDtype(node("Reshape"), 14, [[6], [2]], [1, 7], { b: [2, -1] })).toEqual({
    shapes: [[2, 3]],
    dtypes: [1],
  });
  expect(await tf.inferOnnxShapeDtype(node("Add"), 14, [null, [2]], [1, 1])).toEqual({ shapes: [null], dtypes: [1] });
  expect(await tf.inferOnnxShapeDtype(node("Add"), 14, [[3], [2]], [1, 1])).toEqual({ shapes: null, dtypes: null });
});

test("constants fold, through static sizes too, but nothing random or huge", async () => {
  const g = new GraphWriter();
  const [zero, one, two] = [0, 1, 2].map((number) => g.ints([number])) as [string, string, string];
  const shape = g.op("Shape", [g.input("x", [-1, 5])]);
  g.named("batch", "StridedSlice", [shape, zero, one, one], { shrink_axis_mask: 1 });
  g.named("width", "StridedSlice", [shape, one, two, one], { shrink_axis_mask: 1 });
  g.named("stripped", "Const", [], { value: attr.tensor(DT.int32, []) });
  g.named("area", "Mul", ["width", "stripped"]);
  g.named("noise", "TruncatedNormal", [two], { dtype: attr.type(DT.float) });
  g.named("huge", "Fill", [g.ints([1000, 1000]), g.scalar(1)]);
  g.op("Unheard", ["batch", "area", "noise", "huge", one]);
  const graph = await tf.readGraphDef(g.bytes());
  const scalar = (value: number) => ({ dtype: "int32", shape: [], data: Int32Array.of(value) });
  expect(await tf.computeConstFolding(graph, { constants: { stripped: Int32Array.of(3) } })).toEqual(
    new Map([["area:0", scalar(15)]]),
  );
  expect(await tf.computeConstFolding(graph, { outputs: ["area"] })).toEqual(new Map([["width:0", scalar(5)]]));
  expect(await Promise.all(["x", shape, "huge:0", "noise"].map((name) => tf.getTensorShape(graph, name)))).toEqual([
    [null, 5],
    [2],
    [1000, 1000],
    null,
  ]);

  const width = graph.nodes.find(({ name }) => name === "width")!;
  expect(await tf.getIndexFromStridedSliceOfShape(width, { [`${one}:0`]: [1], [`${two}:0`]: [2] })).toBe(1);
  expect(await tf.getIndexFromStridedSliceOfShape(width, { [`${one}:0`]: [1], [`${two}:0`]: [3] })).toBeNull();
  expect(await tf.getIndexFromStridedSliceOfShape(width, {})).toBeNull();
});
