// The 6-bit floats of ONNX 1.24, whose elements span bytes. Python's onnx is the judge.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exportNpy, exportText, type Model, openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { python } from "../support/judges.js";
import { closeAfterTest, modelFrom, temporaryFolder } from "../support/models.js";

// Every code of both types, in tensors that are held, left in the file, and longer than one piece; raw and typed.
const make = String.raw`
import json
from onnx import helper as h, numpy_helper as nh, TensorProto as T
tensors, facts = [], {}
for kind in (T.FLOAT6E2M3, T.FLOAT6E3M2):
    for rows in (1, 13, 701, 80_003):
        codes = (np.arange(rows * 5) * 37 % 64).astype("u1")
        array = codes.view(h.tensor_dtype_to_np_dtype(kind)).reshape(rows, 5)
        tensors += [nh.from_array(array, f"raw{kind}_{rows}"), T(name=f"typed{kind}_{rows}", data_type=kind, dims=array.shape, int32_data=codes.tolist())]
        for tensor in tensors[-2:]:
            values = nh.to_array(tensor).astype("f8")
            facts[tensor.name] = {"min": values.min(), "max": values.max(), "mean": values.mean(), "last": values[-13:].tolist()}
        np.save(f"{kind}_{rows}.npy", array)
outputs = [h.make_tensor_value_info(t.name, t.data_type, t.dims) for t in tensors]
onnx.save(h.make_model(h.make_graph([], "g", [], outputs, tensors)), "model.onnx")
print(json.dumps(facts))`;

const compare = String.raw`
from onnx import numpy_helper as nh
codes = lambda model: [nh.to_array(t).view("u1").tobytes() for t in model.graph.initializer]
others = [onnx.load("edited.onnx"), onnx.load("back.onnx"), onnx.parser.parse_model(open("model.onnxtxt").read())]
for other in others: onnx.checker.check_model(other, full_check=True)
print([codes(other) == codes(onnx.load("model.onnx")) for other in others])`;

// By way of a .npy file, which holds them as float32.
async function valuesOf(model: Model, name: string): Promise<number[]> {
  const file = await (await exportNpy(model, { name })).arrayBuffer();
  return [...new Float32Array(file, 10 + new DataView(file).getUint16(8, true))];
}

type Facts = Record<string, { min: number; max: number; mean: number; last: number[][] }>;

test("6-bit floats are read, summed, edited and written as ONNX does", async () => {
  const folder = temporaryFolder();
  const facts = JSON.parse(python(make, { cwd: folder })) as Facts;
  const model = closeAfterTest(await openModel(join(folder, "model.onnx")));
  expect(readFileSync(join(folder, "model.onnx")).equals(await model.toBytes())).toBe(true);
  expect((await model.info()).problems.filter(({ severity }) => severity === "error")).toEqual([]);
  for (const [name, { last, mean, ...range }] of Object.entries(facts)) {
    expect(await model.constantStatistics({ name }), name).toMatchObject({ ...range, mean: expect.closeTo(mean, 9) });
    expect((await valuesOf(model, name)).slice(-65), name).toEqual(last.flat());
  }
  const text = Buffer.from(await (await exportText(model, { format: "onnxtxt" })).arrayBuffer());
  writeFileSync(join(folder, "model.onnxtxt"), text);
  writeFileSync(join(folder, "back.onnx"), await closeAfterTest(await openModel(text)).toBytes());
  await model.setConstant({ name: "typed27_13", values: facts.typed27_13!.last });
  await model.setConstant({ name: "raw28_1", values: facts.raw28_1!.last });
  await model.setConstant({ name: "raw28_701", file: join(folder, "28_701.npy") });
  await model.save(join(folder, "edited.onnx"));
  expect(python(compare, { cwd: folder }).trim()).toBe("[True, True, True]");
});

test("numbers round to the nearest even 6-bit float, and those out of range are refused", async () => {
  const model = await modelFrom("g () => (float6e2m3[5] w) <float6e2m3[5] w = {0,1,2,3,63}> {}", { opset: 29, ir: 14 });
  await model.setConstant({ name: "w", values: [0.0625, 0.1875, 1.0625, -4.25, 7.4] });
  expect(await valuesOf(model, "w")).toEqual([0, 0.25, 1, -4, 7.5]);
  for (const value of [8, NaN]) await expect(model.setConstant({ name: "w", values: value })).rejects.toThrow("float6");
  await expect(modelFrom("g () => () <float6e3m2 w = {64}> {}")).rejects.toThrow("64 does not fit");
});

test("opaque types are written and read in ONNX's own words", async () => {
  const ports = 'opaque(com.example, Blob) a, opaque(Handle) b, opaque() c, opaque("a b",) d, float opaque';
  const model = await modelFrom(`g (${ports}) => () {}`, { opset: 29, ir: 14 });
  const text = await (await exportText(model, { format: "onnxtxt" })).text();
  const code = `inputs = lambda model: [(i.name, i.type) for i in model.graph.input]
print(inputs(onnx.parser.parse_model(${JSON.stringify(text)})) == inputs(onnx.load_from_string(sys.stdin.buffer.read())))`;
  expect(text).toContain('opaque("com.example", "Blob") a');
  expect(python(code, { input: await model.toBytes() }).trim()).toBe("True");
});
