// Data files: whose they are, where their tensors lie, and how they are spread and replaced.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { diff, type Model, openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { expectSameResults, floats, python, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";

const textWith = (seed: number): string => `g (float[400] x) => (float[400] y)
  <${["u", "v", "w"].map((name, index) => weight(name, [400], seed + index)).join(",")}> {
  a = Add(x, u)  b = Mul(a, v)  y = Sub(b, w) }`;
const open = async (path: string) => closeAfterTest(await openModel(path));
const listing = (folder: string) => readdirSync(folder).sort();
const bytesAt = async (path: string) => Buffer.from(await (await open(path)).toBytes());
const shorten = (model: Model) => model.extract({ inputs: ["a"], outputs: ["y"] });

async function savedExternally(seed = 1): Promise<{ folder: string; path: string }> {
  const folder = temporaryFolder();
  const path = join(folder, "model.onnx");
  await (await modelFrom(textWith(seed))).save(path, { form: "external" });
  return { folder, path };
}

test.each(["sibling.onnx", "model.onnx.bak", "backup"])("a save leaves the data that %s reads", async (name) => {
  const { folder, path } = await savedExternally();
  copyFileSync(path, join(folder, name));
  const before = await bytesAt(path);
  const model = await open(path);
  await shorten(model);
  await model.save(path);
  expect(await bytesAt(join(folder, name))).toEqual(before);
  await expect(model.save(`${path}.data`)).rejects.toThrow("the data file of");
});

test("a save leaves the data that an open model reads from elsewhere, and a mere link holds none back", async () => {
  const { folder, path } = await savedExternally();
  const elsewhere = await openModel(readFileSync(path), { externalData: { "model.onnx.data": `${path}.data` } });
  await elsewhere.save(path);
  elsewhere.close();
  expect(listing(folder)).toEqual(["model.onnx", "model.onnx.1.data", "model.onnx.data"]);
  symlinkSync("model.onnx", join(folder, "latest.onnx"));
  await (await open(join(folder, "latest.onnx"))).save(path);
  expect(listing(folder)).toEqual(["latest.onnx", "model.onnx", "model.onnx.2.data", "model.onnx.data"]);
});

test("new data never takes a name that another model is missing", async () => {
  const { folder, path } = await savedExternally();
  copyFileSync(path, join(folder, "sibling.onnx"));
  for (const lost of [path, `${path}.data`]) rmSync(lost);
  const other = await modelFrom(textWith(5));
  await expect(other.save(path, { dataFile: "model.onnx.data" })).rejects.toThrow("'sibling.onnx' refers to");
  await other.save(path, { form: "external" });
  expect(listing(folder)).toEqual(["model.onnx", "model.onnx.1.data", "sibling.onnx"]);
});

test("saves to one name at once leave one model with its own data", async () => {
  const { path } = await savedExternally();
  const models = await Promise.all([10, 20, 30, 40].map((seed) => modelFrom(textWith(seed))));
  for (const [index, model] of models.entries()) await model.setDocString({ text: `model ${index}` });
  const saveOften = async (model: Model, times: number): Promise<void> => {
    for (let time = 0; time < times; time++) {
      await model.save(path, { form: "external" });
      await new Promise((resolve) => setImmediate(resolve));
    }
  };
  await Promise.all(models.map((model, index) => saveOften(model, 3 + index)));
  const saved = await open(path);
  const results = await Promise.all(models.map((model) => diff(model, saved)));
  expect(results.filter(({ equal }) => equal)).toHaveLength(1);
});

test("a save whose data file is missing says so", async () => {
  const { folder, path } = await savedExternally();
  rmSync(`${path}.data`);
  const model = await open(path);
  await shorten(model);
  const warnings: string[] = [];
  const onWarning = (warning: string): void => void warnings.push(warning);
  await model.save(join(folder, "out.onnx"), { onWarning });
  await model.toFiles({ onWarning });
  expect(warnings).toEqual(Array(2).fill(expect.stringContaining("'model.onnx.data' is missing")));
});

test("external tensors of attribute defaults, training_info and sparse initializers are carried along", async () => {
  const folder = temporaryFolder();
  mkdirSync(join(folder, "out"));
  python(
    `from onnx import helper as h, numpy_helper as nh
def outside(name, values):
    tensor = nh.from_array(values, name); open(name + '.bin', 'wb').write(tensor.raw_data); tensor.ClearField('raw_data')
    tensor.data_location = 1; tensor.external_data.add(key='location', value=name + '.bin'); return tensor
ramp = np.arange(400, dtype='f')
port = lambda name: h.make_tensor_value_info(name, 1, [400])
constant = h.make_node('Constant', [], ['k']); constant.attribute.add(name='value', type=4, ref_attr_name='bias')
opsets = [h.make_opsetid('', 18), h.make_opsetid('own', 1)]
function = h.make_function('own', 'F', ['a'], ['b'], [constant, h.make_node('Add', ['a', 'k'], ['b'])], opsets[:1],
                           attribute_protos=[h.make_attribute('bias', outside('default', ramp))])
sparse = h.make_sparse_tensor(outside('s', ramp[:300] * 2), outside('places', np.arange(300)), [400])
nodes = [h.make_node('F', ['x'], ['t'], domain='own'), h.make_node('Add', ['t', 's'], ['y'])]
m = h.make_model(h.make_graph(nodes, 'g', [port('x')], [port('y')], sparse_initializer=[sparse]),
                 opset_imports=opsets, functions=[function], ir_version=9)
m.training_info.add().algorithm.initializer.append(outside('rate', ramp * 3))
open('in.onnx', 'wb').write(m.SerializeToString())`,
    { cwd: folder },
  );
  const model = await open(join(folder, "in.onnx"));
  expect(model.dataFiles).toEqual(["default.bin", "places.bin", "rate.bin", "s.bin"]);
  await model.save(join(folder, "out/model.onnx"));
  const printed = python(
    `import onnxruntime
y, = onnxruntime.InferenceSession('model.onnx').run(None, {'x': np.ones(400, 'f')})
rate = onnx.load('model.onnx', load_external_data=False).training_info[0].algorithm.initializer[0]
print(y[299], y[399], onnx.numpy_helper.to_array(rate)[399])`,
    { cwd: join(folder, "out") },
  );
  expect(printed.trim()).toBe("898.0 400.0 1197.0");

  rmSync(join(folder, "default.bin"));
  const lacking = await open(join(folder, "in.onnx"));
  await expect(lacking.toBytes()).rejects.toMatchObject({ code: "MISSING_DATA" });
  const warnings: string[] = [];
  await lacking.toFiles({ onWarning: (warning) => warnings.push(warning) });
  expect(warnings).toEqual([expect.stringContaining("'default.bin'")]);
});

test("maxDataSize spreads the data under the names that transformers.js loads, on a second save too", async () => {
  const { folder, path } = await savedExternally();
  const feeds = { x: floats([400]) };
  const expected = await runInOrt(await open(path), feeds);
  const save = async (maxDataSize: number | string) => {
    const files = await (await open(path)).save(path, { maxDataSize });
    expect(files.map((file) => statSync(file.path).size)).toEqual(files.map(({ size }) => size));
    expectSameResults(await runInOrt(await open(path), feeds), expected, 0);
    return files.slice(1).map(({ size }) => size);
  };
  expect(await save(1600)).toEqual([1600, 1600, 1600]);
  expect(listing(folder)).toEqual(["model.onnx", "model.onnx_data", "model.onnx_data_1", "model.onnx_data_2"]);
  expect(await save("3.2 kB")).toEqual([3200, 1600]);
  expect(listing(folder)).toEqual(["model.onnx", "model.onnx_data", "model.onnx_data_1"]);

  const model = await open(path);
  await expect(model.checkEdits({ maxDataSize: "1.5kB" })).rejects.toThrow("'u' has 1600 bytes");
  const files = await model.toFiles({ name: "web.onnx", maxDataSize: "4KiB" });
  expect(files.map(({ name }) => name)).toEqual(["web.onnx", "web.onnx_data", "web.onnx_data_1"]);
  await expect(model.toFiles({ maxDataSize: "1.5kB" })).rejects.toThrow("'u' has 1600 bytes");
  for (const maxDataSize of ["MB", "1,5MB", "-1", 0, "12 parsecs"])
    await expect(model.toFiles({ maxDataSize })).rejects.toThrow("is not a file size");

  copyFileSync(path, join(folder, "sibling.onnx"));
  const warnings: string[] = [];
  await model.save(path, { maxDataSize: "1MB", onWarning: (warning) => warnings.push(warning) });
  expect(warnings).toEqual([expect.stringContaining("model.onnx.1_data")]);
  expectSameResults(await runInOrt(await open(join(folder, "sibling.onnx")), feeds), expected, 0);
});

test("a save in another form removes the spread data, so that the next spread finds its names free", async () => {
  const { folder, path } = await savedExternally();
  for (const [options, endings] of [
    [{ maxDataSize: 3200 }, ["", "_data", "_data_1"]],
    [{ form: "single" }, [""]],
    [{ maxDataSize: "1MB" }, ["", "_data"]],
    [{}, ["", ".data"]],
  ] as const) {
    const model = await open(path);
    await model.save(path, options);
    model.close();
    expect(listing(folder)).toEqual(endings.map((ending) => `model.onnx${ending}`));
  }
});

test("a wrong data file is replaced, and the edits are made again on the right one", async () => {
  const [right, wrong] = [await savedExternally(1), await savedExternally(7)];
  const edit = (model: Model) => model.convertConstant({ name: "u", dtype: "float16" });
  const expected = await open(right.path);
  await edit(expected);
  const externalData = { "model.onnx.data": readFileSync(`${wrong.path}.data`) };
  const model = closeAfterTest(await openModel(readFileSync(right.path), { externalData }));
  await edit(model);
  const valuesOf = (item: Model) => item.getConstant({ name: "u" });
  const before = await valuesOf(model);
  expect(before).not.toEqual(await valuesOf(expected));

  await expect(model.replaceDataFiles([new File(["short"], "model.onnx.data")])).rejects.toThrow("truncated");
  await expect(model.replaceDataFiles([new File([], "a"), new File([], "b")])).rejects.toThrow("'model.onnx.data'");
  expect(await valuesOf(model)).toEqual(before);
  const renamed = new File([readFileSync(`${right.path}.data`)], "model.onnx (1).data");
  expect(await model.replaceDataFiles([renamed])).toEqual(["model.onnx.data"]);
  expect(await valuesOf(model)).toEqual(await valuesOf(expected));
  await model.undo();
  expect(Buffer.from(await model.toBytes())).toEqual(await bytesAt(right.path));
});

test("a model that is replaced while it is being opened does not get the new one's data", async () => {
  const [old, newer] = [await savedExternally(1), await savedExternally(7)];
  const replacement = await open(newer.path);
  await replacement.setDocString({ text: "newer" });
  await replacement.save(newer.path, { form: "keep" });
  const opening = openModel(old.path);
  for (const ending of ["", ".data"]) renameSync(newer.path + ending, old.path + ending);
  expect((await diff(closeAfterTest(await opening), replacement)).equal).toBe(true);
});
