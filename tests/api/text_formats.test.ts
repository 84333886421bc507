import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exportDot, exportText, type Model, openModel, type TextOptions } from "onnxsmith";
import { expect, test } from "vitest";
import { python } from "../support/judges.js";
import { closeAfterTest, modelFrom, temporaryFolder } from "../support/models.js";

const openText = async (text: string | Uint8Array) => closeAfterTest(await openModel(Buffer.from(text)));
const textOf = async (model: Model, format: TextOptions["format"]) => (await exportText(model, { format })).text();

// A model with every element type, awkward numbers and names, and each kind of annotation.
const awkwardModel = String.raw`
from onnx import helper as h, numpy_helper, TensorProto as T
from google.protobuf import json_format
rng = np.random.default_rng(2)
bits = rng.integers(0, 2**32, 3000).astype("u4").view("f4")
floats = np.concatenate([bits[np.isfinite(bits)], np.array([0, -0.0, 1e-45, 1e-40, 7.038531e-26, 1e16, 123456, 1e-4, np.inf, -np.inf, np.nan], "f4")])
tensors = [numpy_helper.from_array(floats, "raw/floats"), h.make_tensor("typed", T.FLOAT, [len(floats)], floats),
    h.make_tensor("doubles", T.DOUBLE, [4], [0.1, 5e-324, 1.7976931348623157e308, -1e21]),
    h.make_tensor("ints", T.INT64, [40_000], rng.integers(-2**63, 2**63, 40_000)), h.make_tensor("u", T.UINT64, [], [2**64 - 1]),
    h.make_tensor("strings", T.STRING, [2], ['a"\\\n#', "é"]), h.make_tensor("empty", T.FLOAT, [0, 3], []),
    numpy_helper.from_array(rng.integers(0, 256, 400_001).astype("u1"), "long")]
for code in sorted(set(h.get_all_tensor_dtypes()) - {T.STRING}):
    tensors.append(numpy_helper.from_array(np.array([1, -2, 0, 1, -1]).astype(h.tensor_dtype_to_np_dtype(code)), f"type{code}"))
tensors[0].doc_string = "Weights."
image = h.make_tensor_value_info("图 😀", T.FLOAT, ["4*N", None, 0], doc_string="two\nlines", shape_denotation=["DATA_BATCH", "", "X"])
branch = lambda name: h.make_graph([h.make_node("Constant", [], ["k"], value=h.make_tensor("onnx::k", T.INT8, [], [-3]))], name, [], [h.make_empty_tensor_value_info("k")])
custom = h.make_node("Op", ["", "typed", ""], ["float", ""], "a node", "Documented.", "my.domain", "v2", big=2**62, f=1e-7, fs=[1.0, -2.5], s="x", ss=["", "y"],
    type=h.make_sequence_type_proto(h.make_tensor_type_proto(T.BOOL, None)))
custom.attribute.append(h.make_attribute("none", [], "No items.", onnx.AttributeProto.INTS))
custom.metadata_props.add(key="namespace", value="a/b")
inner = h.make_node("LeakyRelu", ["a"], ["b"])
inner.attribute.append(h.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
inner.attribute[0].ref_attr_name = "slope"
function = h.make_function("my.domain", "Op", ["a"], ["b"], [inner], [h.make_opsetid("", 21)], ["bare"], [h.make_attribute("slope", 0.1)], "Doc.", "v2",
    [h.make_tensor_value_info("a", T.FLOAT, [])])
graph = h.make_graph([custom, h.make_node("If", ["type9"], ["y"], then_branch=branch("torch-jit-export1"), else_branch=branch("inf_graph"))], "main graph",
    [image, h.make_value_info("m", h.make_map_type_proto(T.STRING, h.make_tensor_type_proto(T.FLOAT, [])))], [h.make_tensor_value_info("y", T.INT8, None)], tensors, "Graph doc.")
model = h.make_model(graph, functions=[function], opset_imports=[h.make_opsetid("", 21)], producer_name="tests", model_version=3)
h.set_model_props(model, {"key": 'a "value"'})
onnx.save(model, "model.onnx")
open("theirs.json", "w").write(json_format.MessageToJson(model))
open("snake.json", "w").write(json_format.MessageToJson(model, preserving_proto_field_name=True, use_integers_for_enums=True, indent=None))`;

const judgeTexts = String.raw`
from google.protobuf import json_format, text_format
from onnx import numpy_helper
model = onnx.load("model.onnx")
same = lambda other: other.SerializeToString() == model.SerializeToString()
print(same(json_format.Parse(open("ours.json").read(), onnx.ModelProto())), same(text_format.Parse(open("ours.txtpb").read(), onnx.ModelProto())))
def raw(m):
    for t in m.graph.initializer:
        if t.data_type != t.STRING:
            array = numpy_helper.to_array(t)
            for field in ("float_data", "double_data", "int32_data", "int64_data", "uint64_data"): t.ClearField(field)
            t.raw_data = array.tobytes()
    return m
back, parsed, model = raw(onnx.load("back.onnx")), raw(onnx.parser.parse_model(open("ours.onnxtxt", encoding="utf8").read())), raw(model)
data = lambda m: [(t.name, t.raw_data, list(t.string_data)) for t in m.graph.initializer]
print(same(back), data(parsed) == data(model), [a.i for a in parsed.graph.node[0].attribute] == [a.i for a in model.graph.node[0].attribute])`;

test("every text form is exact, as judged by Python's protobuf and ONNX's parser", async () => {
  const folder = temporaryFolder();
  const read = (name: string) => readFileSync(join(folder, name));
  python(awkwardModel, { cwd: folder });
  const model = closeAfterTest(await openModel(join(folder, "model.onnx")));
  for (const format of ["json", "txtpb", "onnxtxt"] as const)
    writeFileSync(join(folder, `ours.${format}`), await textOf(model, format));
  for (const name of ["ours.json", "theirs.json", "snake.json"])
    expect(read("model.onnx").equals(await (await openText(read(name))).toBytes()), name).toBe(true);
  writeFileSync(join(folder, "back.onnx"), await (await openText(read("ours.onnxtxt"))).toBytes());
  expect(python(judgeTexts, { cwd: folder })).toBe("True True\nTrue True True\n");
  // Python sometimes spends a digit more on a float.
  const layout = (name: string) =>
    read(name)
      .toString()
      .replace(/-?[\d.]+(e[+-]\d+)?(,?\n)/g, "0$2")
      .trim();
  expect(layout("ours.json") === layout("theirs.json")).toBe(true);
});

const withTensor = (fields: string) => `{"irVersion": 8, "graph": {"initializer": [{"name": "w", ${fields}}]}}`;

test.each([
  ['"dims": ["2"], "data_type": 1.0, "floatData": ["-0.5", 3.4028235e38], "docString": null', [-0.5, 3.4028235e38]],
  ['"dims": [2], "dataType": "7", "int64Data": [9223372036854775807, "1e3"]', [9223372036854775807n, 1000]],
  ['"dims": [2], "dataType": 2, "rawData": "-_8", "dataLocation": 0 // URL-safe\n', [251, 255]],
])("JSON may be spelt as %s", async (fields, values) => {
  const model = await openText(`\ufeff\r\n${withTensor(fields)}`);
  expect((await model.info()).initializers[0]?.values).toEqual(values);
});

test("the largest float is written so that Python reads it", async () => {
  const model = await openText(withTensor('"dataType": 1, "floatData": [3.4028235e38, 0.1, 100, "NaN"]'));
  expect(await (await exportText(model, { format: "json", indent: 0 })).text()).toContain(
    '[3.4028234663852886e+38,0.1,100.0,"NaN"]',
  );
});

test.each([
  [
    withTensor('"datType": 1'),
    "graph.initializer[0] has the key 'datType', which is no field of TensorProto. Did you mean 'dataType'?",
  ],
  [withTensor('"dims": [1, 2.5]'), "graph.initializer[0].dims[1] should be a 64-bit integer"],
  [withTensor('"dims": 2'), "should be a list"],
  [withTensor('"dims": [null]'), "not null"],
  [withTensor('"dataType": 2147483648'), "32-bit"],
  [withTensor('"floatData": [1e39]'), "fits float32"],
  [withTensor('"rawData": "#0"'), "Base64"],
  [withTensor(`"rawData": "${"A".repeat(5001)}"`), "Base64"],
  [withTensor('"name": "again"'), "given twice"],
  [withTensor('"dataLocation": "ELSEWHERE"'), "DEFAULT, EXTERNAL"],
  ['{"graph": {"input": [{"type": {"tensorType": {}, "mapType": {}}}]}}', "together with tensorType"],
  ['{"graph": {"node": [', "truncated"],
  ['{"version": 1, "steps": []}', "not an ONNX model"],
  ["[1]", "should be an object"],
  [`{"graph": ${'{"node": [{"attribute": [{"g": '.repeat(5000)}`, "nests too deeply"],
  [Buffer.from("\ufeff{}", "utf16le"), "UTF-16"],
  ["ir_version: 8\ngraph {\n}", "protobuf text"],
  ["<ir_version: 8>\ng (float x) => (float y) {\n  y = Relu(x]\n}", "line 3, column 13"],
  ["<ir_version: 8> g () => () <float16 h = {1.5}> {}", "the bits of a float16"],
  ["<ir_version: 8> g () => () <uint8 h = {256}> {}", "256 does not fit uint8"],
  ['<ir_version: 8> g () => () { y = Op<a = [1, "b"]>() }', "mixes types"],
  [`<ir_version: 8> ${"g () => () { y = If(c) <b = ".repeat(5000)}`, "nest over"],
  [`<ir_version: 8> g (${"seq(".repeat(100_000)}`, "nest over"],
])("bad text is refused with its cause (%#)", async (text, message) => {
  await expect(openText(text)).rejects.toThrow(message);
});

test.each([
  ['{"graph": {"sparseInitializer": [{"values": {"name": "s"}}]}}', "sparse initializer 's'"],
  ['{"graph": {"node": [{"opType": "aten::add"}]}}', "'aten::add'"],
  ['{"graph": {"node": [{"opType": "Op", "attribute": [{"name": "bodies", "graphs": [{}]}]}]}}', "'bodies'"],
  [withTensor('"dataType": 1, "rawData": "AQDAfw=="'), "NaN with a payload in 'w'"],
])("ONNX text refuses what it cannot hold exactly (%#)", async (json, message) => {
  await expect(textOf(await openText(json), "onnxtxt")).rejects.toThrow(message);
});

test("unknown fields are never dropped in silence", async () => {
  const known = await (await modelFrom("g (float x) => (float x) {}")).toBytes();
  const model = await openText(Buffer.concat([known, Buffer.from([0xf8, 0x07, 1])]));
  const warnings: string[] = [];
  await exportText(model, { format: "json", onWarning: (warning) => warnings.push(warning) });
  expect(warnings).toEqual(["Left out 1 field that ONNX 1.24 does not define."]);
  await expect(textOf(model, "onnxtxt")).rejects.toMatchObject({ code: "UNSUPPORTED" });
});

test("external data is written in place, or stays a reference if it is missing", async () => {
  const text = Buffer.from(
    '<ir_version: 8> g () => (uint8[3] w) <uint8[3] w = ["location": "w.bin", "offset": "1"]> {}',
  );
  const whole = closeAfterTest(await openModel(text, { externalData: { "w.bin": Uint8Array.of(0, 1, 2, 3) } }));
  expect(await textOf(whole, "json")).toContain('"rawData": "AQID"');
  expect(await textOf(whole, "onnxtxt")).toContain("uint8[3] w = {1, 2, 3}");
  expect(await textOf(await openText(text), "onnxtxt")).toContain('["location": "w.bin", "offset": "1"]');
});

const clipped = `g (float[2] x, bool c) => (float[2] y) <float top = {6}> {
  #@ {"docString": "<b>\\"Six\\" &amp; less</b>"}
  ["a\\"];b"] h = Clip(x, "", top)
  y = If(c) <then_branch = t () => (float[2] a) { a = LeakyRelu<alpha = 0.1>(h) }, else_branch = e () => (float[2] b) { b = Abs(h) }>
}`;

test("DOT has an edge for each filled slot, escapes names and takes styles", async () => {
  const dot = await exportDot(await modelFrom(clipped), {
    rankdir: "TB",
    embedDocstring: true,
    style: { shape: "oval" },
    styleNode: ({ opType }, index) => (opType === "If" ? { color: "red", penwidth: index + 1 } : undefined),
  });
  expect(dot.match(/ -> /g)).toHaveLength(5);
  expect(dot).toContain("rankdir=TB;");
  expect(dot).toContain(
    String.raw`label="a\"];b/Clip (op#0)\n input0 x\n input1 \n input2 top\n output0 h", shape="oval"`,
  );
  expect(dot).toContain(String.raw`tooltip="<b>\"Six\" &amp;amp; less</b>"`);
  expect(dot).toMatch(/op1 \[color="red".*penwidth="2"/);
  await expect(exportDot(await modelFrom(clipped), { style: { "a]": "b" } })).rejects.toMatchObject({
    code: "BAD_ARGUMENT",
  });
});

test("an outline nests subgraphs and leaves weights out", async () => {
  const outline = await (await modelFrom(clipped)).outline();
  expect(outline.initializers).toEqual([{ name: "top", type: "float32[]" }]);
  expect(outline.nodes).toMatchObject([
    { opType: "Clip", inputs: ["x", "", "top"], outputs: ["h"] },
    { attributes: { then_branch: { name: "t", nodes: [{ opType: "LeakyRelu", attributes: { alpha: 0.1 } }] } } },
  ]);
});
