import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Elements, exportNpy, mapConstant, type Model, openModel } from "onnxsmith";
import { describe, expect, test } from "vitest";
import { expectEditKeepsResults, expectSameResults, floats, python } from "../support/judges.js";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";
import { bytesFromPython, expectRefusal, flag, numbers, opTypes, runnerWithChecker } from "../support/surgery.js";

const run = runnerWithChecker();
const x = floats([2, 3], [1, 1, 1, 1, 1, 1]);
const shared = `g (float[2,3] x) => (float[2,3] y) <float[2,3] w = {1, 2, 3, 4, 5, 6}> {
  [scale] a = Mul(x, w)  [shift] y = Add(a, w)
}`;

async function valuesOf(model: Model, name: string): Promise<[number[], number[]]> {
  const tensor = await model.getConstant({ name });
  return [tensor.shape, numbers(tensor)];
}

describe("setConstant", () => {
  test.each<[Elements]>([
    [
      [
        [6, 5, 4],
        [3, 2, 1],
      ],
    ],
    ["6 5 4 3 2 1"],
    [Float64Array.of(6, 5, 4, 3, 2, 1)],
  ])("%j keeps the type and shape", async (values) => {
    const model = await modelFrom(shared);
    await model.setConstant({ name: "w", values });
    expect(numbers((await run(model, { x })).y)).toEqual([12, 10, 8, 6, 4, 2]);
  });

  test("one value fills the shape, for one reader only if it is named", async () => {
    const model = await modelFrom(shared);
    const { name } = await model.setConstant({ name: "w", values: 10, node: "shift" });
    expect(await valuesOf(model, name)).toEqual([
      [2, 3],
      [10, 10, 10, 10, 10, 10],
    ]);
    expect(numbers((await run(model, { x })).y)).toEqual([11, 12, 13, 14, 15, 16]);
  });

  test.each([
    [
      {
        values: [
          [1, 2],
          [3, 4],
          [5, 6],
        ],
      },
      "SHAPE_MISMATCH",
      "[3,2]",
    ],
    [{ values: [1, 2] }, "SHAPE_MISMATCH", "'w'"],
    [{ values: 1e39 }, "BAD_VALUE", "'w'"],
    [{ values: Float32Array.of(0.5), dtype: "int8", shape: [1] }, "BAD_VALUE", "0.5"],
    [{ base64: "AAA=" }, "BAD_VALUE", "2 bytes"],
    [{ base64: "AAA=", values: 1 }, "BAD_ARGUMENT", "only one"],
    [{ name: "a", values: 1 }, "TYPE_MISMATCH", "not a constant"],
  ] as const)("%j is refused", async (given, code, naming) => {
    const model = await modelFrom(shared);
    await expectRefusal(model, () => model.setConstant({ name: "w", ...given }), code, naming);
  });

  test("a new Reshape target in a Constant node reaches the output's shape", async () => {
    const model = await modelFrom(
      "g (float[2,3] x) => (float[6] y) { to = Constant<value_ints = [6]>()  y = Reshape(x, to) }",
    );
    await model.setConstant({ name: "to", values: [3, 2], shape: [2] });
    expect((await run(model, { x })).y!.dims).toEqual([3, 2]);
  });

  test("constants are added with exact values, and removed only when unread", async () => {
    const model = await modelFrom(shared);
    const before = await model.toBytes();
    await model.addConstant({ name: "big", values: [2n ** 63n - 1n] });
    await model.addConstant({ name: "nibbles", values: -3, dtype: "int4", shape: [3] });
    await model.addConstant({ name: "words", values: ["a", "é"] });
    expect((await model.getConstant({ name: "big" })).data).toEqual(BigInt64Array.of(2n ** 63n - 1n));
    expect((await model.getConstant({ name: "nibbles" })).data).toEqual(Uint8Array.of(0xdd, 0x0d));
    expect((await model.getConstant({ name: "words", first: 1 })).data).toEqual(["é"]);
    await expectRefusal(model, () => model.addConstant({ name: "a", values: 1 }), "NAME_TAKEN", "'a'");
    await expectRefusal(model, () => model.removeConstants({ names: ["big", "w"] }), "VALUE_IN_USE", "'scale'");
    await model.removeConstants({ names: ["big", "nibbles", "words"] });
    expect(await model.toBytes()).toHaveLength(before.length);
  });
});

describe("converting", () => {
  test("transposes, then reshapes", async () => {
    const model = await modelFrom(shared);
    await model.transposeConstant({ name: "w", perm: [1, 0], shape: [-1, 1] });
    expect(await valuesOf(model, "w")).toEqual([
      [6, 1],
      [1, 4, 2, 5, 3, 6],
    ]);
    await expectRefusal(
      model,
      () => model.transposeConstant({ name: "w", shape: [4, -1] }),
      "SHAPE_MISMATCH",
      "6 elements",
    );
    await expectRefusal(model, () => model.transposeConstant({ name: "w", perm: [0, 0] }), "BAD_ARGUMENT", "perm");
  });

  test("changes named layouts and types", async () => {
    const model = await modelFrom(shared);
    await model.convertConstant({ name: "w", layout: "matmulToConv" });
    expect(await valuesOf(model, "w")).toEqual([
      [3, 2, 1, 1],
      [1, 4, 2, 5, 3, 6],
    ]);
    const { warnings } = await model.convertConstant({ name: "w", from: "OIHW", to: "HWIO", dtype: "int8" });
    expect(await valuesOf(model, "w")).toEqual([
      [1, 1, 2, 3],
      [1, 2, 3, 4, 5, 6],
    ]);
    expect(warnings.join()).toContain("'scale'");
    await expectRefusal(model, () => model.convertConstant({ name: "w", dtype: "int2" }), "BAD_VALUE", "int2");
  });

  test("a callback is recorded as the values that it made", async () => {
    const [model, other] = [await modelFrom(shared), await modelFrom(shared)];
    await mapConstant(model, { name: "w" }, ({ data }) => ({
      dtype: "float32",
      shape: [3],
      data: (data as Float32Array).slice(3),
    }));
    expect(numbers((await run(model, { x })).y)).toEqual([8, 10, 12, 8, 10, 12]);
    await other.apply(await model.recipe());
    expect(await other.toBytes()).toEqual(await model.toBytes());
  });
});

describe(".npy", () => {
  test("what NumPy writes is read, and what we write is what NumPy reads", async () => {
    const folder = temporaryFolder();
    const arrays = `a = np.arange(24).reshape(2, 3, 4)
arrays = dict(plain=a.astype("f4"), fortran=np.asfortranarray(a.astype("f8")), big=a.astype(">i2"), half=a.astype("f2"),
  truth=a > 5, scalar=np.float32(2), empty=np.zeros((0, 2)), text=np.array([["é", ""], ["画像😀", "b"]]).T,
  complex=(a + 2j).astype(">c8"), large=np.asfortranarray(np.arange(120000, dtype=">u4").reshape(300, 400)))`;
    const names = python(`${arrays}\nfor name, array in arrays.items(): np.save(name, array); print(name)`, {
      cwd: folder,
    });
    const model = await modelFrom(shared);
    for (const name of names.trim().split("\n")) {
      await model.addConstant({ name, file: join(folder, `${name}.npy`) });
      writeFileSync(
        join(folder, `${name}.out.npy`),
        new Uint8Array(await (await exportNpy(model, { name })).arrayBuffer()),
      );
    }
    const compare = `${arrays}
for name, array in arrays.items():
    ours = np.load(name + ".out.npy")
    if ours.dtype != array.dtype.newbyteorder("<") or not np.array_equal(ours, array): print(name)`;
    expect(python(compare, { cwd: folder })).toBe("");

    const plain = readFileSync(join(folder, "plain.npy"));
    const add = (file: Uint8Array) => () => model.addConstant({ name: "bad", file });
    await expectRefusal(model, add(plain.subarray(0, -1)), "BAD_VALUE", "truncated");
    await expectRefusal(model, add(Buffer.from("PK\x03\x04 and so on")), "BAD_VALUE", ".npz");
    await expectRefusal(
      model,
      add(Buffer.from(plain.toString("latin1").replace("'<f4'", "'|O' "), "latin1")),
      "BAD_VALUE",
      "pickled",
    );
  });

  test("a type that NumPy lacks goes out widened and comes back the same", async () => {
    const model = await modelFrom(shared);
    await model.addConstant({ name: "brain", values: [0.1, -3], dtype: "bfloat16" });
    const before = await model.toBytes();
    await model.setConstant({ name: "brain", file: await exportNpy(model, { name: "brain" }) });
    expect(await model.toBytes()).toEqual(before);
  });
});

describe("dequantizing", () => {
  const levels = "int8[2,4] q = {1, -2, 3, 4, 50, 60, -70, 80}";
  test.each([
    ["per tensor", "float s = {0.5}, int8 z = {3}", ""],
    ["per row", "float[2] s = {0.5, 2}, int8[2] z = {3, -1}", "<axis = 0>"],
    ["per column", "float[4] s = {0.5, 2, 3, 4}, int8[4] z = {3, -1, 0, 2}", ""],
    ["per block", "float[2,2] s = {0.5, 2, 3, 4}, int8[2,2] z = {3, -1, 0, 2}", "<axis = 1, block_size = 3>"],
  ])("%s agrees with ONNX Runtime", async (_, constants, attributes) => {
    const text = `g () => (float[2,4] y) <${levels}, ${constants}> { y = DequantizeLinear${attributes}(q, s, z) }`;
    const model = await modelFrom(text, { opset: 21, ir: 10 });
    const expected = numbers((await run(model)).y);
    for (const name of ["q", "y"])
      expect(numbers(await model.getConstant({ name, dequantize: true }))).toEqual(expected);
    await expect(model.getConstant({ name: "s", dequantize: true })).rejects.toThrow("No scale");
  });

  test("the weight of MatMulNBits agrees with ONNX Runtime", async () => {
    const packed = Array.from({ length: 48 }, (_, index) => (index * 37) % 256).join();
    const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
      g (float[40,40] x) => (float[40,2] y) <uint8[2,3,8] q = {${packed}}, float[6] s = {1, 2, 3, 4, 5, 6}, uint8[4] z = {33, 7, 148, 2}> {
        y = com.microsoft.MatMulNBits<K = 40, N = 2, bits = 4, block_size = 16>(x, q, s, z)
      }`);
    const identity = floats(
      [40, 40],
      Array.from({ length: 1600 }, (_, index) => Number(index % 41 === 0)),
    );
    const columns = numbers((await run(model, { x: identity })).y);
    const expected = [0, 1].flatMap((column) => columns.filter((_, index) => index % 2 === column));
    expect(numbers(await model.getConstant({ name: "q", dequantize: true }))).toEqual(expected);
  });

  test("the scale of a dynamically quantized product is traced", async () => {
    const model = await modelFrom(`g (float[1,2] x) => (float[1,4] y) <${levels}, float s = {0.5}, int8 z = {1}> {
      xq, xs, xz = DynamicQuantizeLinear(x)  p = MatMulInteger(xq, q, xz, z)  f = Cast<to = 1>(p)  both = Mul(xs, s)  y = Mul(f, both)
    }`);
    expect(numbers(await model.getConstant({ name: "q", dequantize: true, count: 3 }))).toEqual([0, -1.5, 1]);
  });
});

describe("clean", () => {
  const reshaping = `g (float[2,3] x, float[6] w, int64[2] to) => (float[2,3] y) <${weight("w", [6])}, int64[2] to = {2, -1}> {
    r = Reshape(w, to)  y = Mul(x, r)
  }`;

  test("leaves only the fed inputs, and the weight in its new shape", async () => {
    const model = await modelFrom(reshaping, { opset: 8, ir: 3 });
    await expectEditKeepsResults(model, { x }, () => model.clean());
    await run(model, { x });
    expect([await opTypes(model), (await model.listScopes()).scopes[0]!.inputs]).toEqual([["Mul"], ["x"]]);
    expect((await model.getConstant({ name: "w" })).shape).toEqual([2, 3]);
    expect((await model.clean()).changes).toEqual([]);
  });

  test.each([
    ["removeInitializerReshapes", ["Mul"], ["x", "w"]],
    ["removeInitializersFromInputs", ["Reshape", "Mul"], ["x"]],
  ] as const)("%s works alone", async (step, nodes, inputs) => {
    const model = await modelFrom(reshaping, { opset: 8, ir: 3 });
    const expected = await run(model, { x });
    await model[step]();
    expectSameResults(await run(model, { x }), expected);
    expect([await opTypes(model), (await model.listScopes()).scopes[0]!.inputs]).toEqual([nodes, inputs]);
  });

  test("mends an IR 3 model that never listed its initializers", async () => {
    const text = "g (float[2,3] x) => (float[2,3] y) <float w = {2}> { y = Mul(x, w) }";
    const model = await modelFrom(text, { opset: 8, ir: 3 });
    await model.removeInitializersFromInputs();
    expect(numbers((await run(model, { x })).y)).toEqual([2, 2, 2, 2, 2, 2]);
  });

  test("respects shared constants and outputs, in a branch too", async () => {
    const model = await modelFrom(`g (float[2,3] x, bool flag) => (float[2,3] y, float[2,3] direct, float[2,3,1] other)
      <${weight("w", [2, 3, 1])}, int64[2] to = {0, -1}> {
      direct = Reshape(w, to)  other = Neg(w)
      y = If(flag) <then_branch = t () => (float[2,3] p) { r = Reshape(w, to)  p = Mul(x, r) },
                    else_branch = e () => (float[2,3] q) { q = Neg(x) }>
    }`);
    await expectEditKeepsResults(model, { x, flag: flag(true) }, () => model.clean());
    expect((await model.findNodes({ opType: "Reshape" })).nodes).toMatchObject([{ outputs: ["direct"] }]);
  });
});

describe("stripWeights", () => {
  const weights = `<ir_version: 9, opset_import: ["": 18, "local": 1]>
    g (bool flag) => (float[2,2] a, int32[4] b, float[3] c, float[4] d, float[4] e)
      <${weight("w", [2, 2])}, float[3] small = {1, 2, 3}> {
      a = Identity(w)  b = Constant<value = int32[4] {1, 2, 3, 4}>()  c = Identity(small)  e = local.Make()
      d = If(flag) <then_branch = yes () => (float[4] p) <${weight("inner", [4])}> { p = Identity(inner) },
                    else_branch = no () => (float[4] q) { q = Constant<value_floats = [1.0, 2.0, 3.0, 4.0]>() }>
    }
    <domain: "local", opset_import: ["": 18]> Make () => (r) { r = Constant<value_floats = [1.0, 2.0, 3.0, 4.0]>() }`;
  const results = async (model: Model): Promise<number[][]> =>
    Object.values(await run(model, { flag: flag(true) })).map(numbers);
  const four = (value: number): number[] => [value, value, value, value];

  test("fills in every scope, and stripping again changes the fill", async () => {
    const model = await modelFrom(weights);
    await model.stripWeights({ threshold: 3 });
    expect(await results(model)).toEqual([four(0.5), four(0), [1, 2, 3], four(0.5), four(0.5)]);
    await model.stripWeights({ threshold: 3, value: 1 });
    await model.stripWeights({ threshold: 3, value: 7, spareExisting: true });
    expect(await results(model)).toEqual([four(1), four(1), [1, 2, 3], four(1), four(1)]);
    await model.stripWeights({ useRange: true });
    const ramp = [0, 0.25, 0.5, 0.75];
    expect(await results(model)).toEqual([ramp, four(0), [1, 2, 3], ramp, ramp]);
  });

  test("a scope limits it", async () => {
    const model = await modelFrom(weights);
    await model.stripWeights({ threshold: 3, scope: "Make" });
    expect((await model.findNodes({ opType: "ConstantOfShape" })).nodes).toMatchObject([{ outputs: ["r"] }]);
  });

  test("in IR 3 the shape takes the weight's place among the inputs", async () => {
    const text = `g (float[4] w) => (float[4] y) <${weight("w", [4])}> { y = Neg(w) }`;
    const model = await modelFrom(text, { opset: 9, ir: 3 });
    await expectRefusal(model, () => model.stripWeights({ threshold: 3, useRange: true }), "UNSUPPORTED", "opset 11");
    await model.stripWeights({ threshold: 3 });
    expect((await model.listScopes()).scopes[0]!.inputs).toEqual(["w__SHAPE"]);
    expect(numbers((await run(model)).y)).toEqual(four(-0.5));
  });
});

test("sparse and external constants are read, set, rewritten and stripped", async () => {
  const bytes =
    bytesFromPython(`model = parser.parse_model('<ir_version: 9, opset_import: ["": 18]> g (float[1,20] x) => (float[1,20] y) { h = MatMul(x, dense)  y = MatMul(h, sparse) }')
model.graph.initializer.append(numpy_helper.from_array(np.eye(20, k=1, dtype="f4"), "dense"))
model.graph.sparse_initializer.append(helper.make_sparse_tensor(
    numpy_helper.from_array(np.array([2, 3], "f4"), "sparse"), numpy_helper.from_array(np.array([21, 45])), [20, 20]))`);
  const path = join(temporaryFolder(), "model.onnx");
  await closeAfterTest(await openModel(bytes)).save(path, { form: "external" });
  const model = closeAfterTest(await openModel(path));
  expect(numbers(await model.getConstant({ name: "sparse", first: 20, count: 3 }))).toEqual([0, 2, 0]);
  const feeds = { x: floats([1, 20]) };
  await expectEditKeepsResults(model, feeds, () => model.matmulToConv());
  expect((await model.save(path)).map((file) => file.size)[1]).toBeGreaterThanOrEqual(1600);

  const other = closeAfterTest(await openModel(bytes));
  await other.setConstant({ name: "sparse", values: 0 });
  expect(new Set(numbers((await run(other, feeds)).y))).toEqual(new Set([0]));
  await other.undo();
  await other.stripWeights();
  expect(numbers((await run(other, { x: floats([1, 20], Array<number>(20).fill(1)) })).y)[0]).toBe(100);
});
