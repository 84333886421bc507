import {
  chmodSync,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { onNativeHost } from "../support/host.js";
import { expectSameResults, floats, ort, python, runInOrt } from "../support/judges.js";
import { writeSparseModel } from "../support/large.js";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";

const numbers = weight("c", [400], 2).replace("c =", "");
const text = `g (float[400] x, bool flag) => (float[400] y) <${weight("w", [400])}> {
  sum = Add(x, w)
  y = If(flag) <then_branch = t () => (float[400] a) { c = Constant <value = ${numbers}> () a = Mul(sum, c) },
                else_branch = e () => (float[400] b) <${weight("d", [400], 3)}> { b = Sub(sum, d) }>
}`;
const feeds = { x: floats([400]), flag: new ort.Tensor("bool", [true], []) };
const open = async (path: string) => closeAfterTest(await openModel(path));
const listing = (folder: string) => readdirSync(folder).sort();

async function savedExternally(): Promise<{ folder: string; path: string }> {
  const folder = temporaryFolder();
  const path = join(folder, "model.onnx");
  await (await modelFrom(text)).save(path, { form: "external" });
  return { folder, path };
}

test("external data covers Constant nodes and subgraphs, and Python reads it", async () => {
  const { folder, path } = await savedExternally();
  expect(statSync(`${path}.data`).size).toBe(3 * 1600);
  expect(statSync(path).size).toBeLessThan(1000);
  python("onnx.checker.check_model('model.onnx'); onnx.save(onnx.load('model.onnx'), 'joined.onnx')", { cwd: folder });
  const expected = await runInOrt(await modelFrom(text), feeds);
  expectSameResults(await runInOrt(readFileSync(join(folder, "joined.onnx")), feeds), expected, 0);
  expectSameResults(await runInOrt(await open(path), feeds), expected, 0);
});

test("saving over the source replaces its data file, and undo still works", async () => {
  const { folder, path } = await savedExternally();
  const model = await open(path);
  const before = await model.toBytes();
  await model.setConstant({ name: "w", values: new Float32Array(400) });
  await model.save(path);
  expect(listing(folder)).toEqual(["model.onnx", "model.onnx.1.data"]);
  expect(statSync(join(folder, "model.onnx.1.data")).size).toBe(3 * 1600);
  await model.undo();
  await model.save(path);
  expect(listing(folder)).toEqual(["model.onnx", "model.onnx.data"]);
  expect(await (await open(path)).toBytes()).toEqual(before);
});

test("a data file that a sibling may use is never touched", async () => {
  const { folder, path } = await savedExternally();
  const data = readFileSync(`${path}.data`);
  renameSync(path, join(folder, "sibling.onnx"));
  const model = await open(join(folder, "sibling.onnx"));
  await model.save(path);
  await model.save(join(folder, "sibling.onnx"));
  await expect(model.save(path, { dataFile: "model.onnx.data" })).rejects.toMatchObject({ code: "NAME_TAKEN" });
  await expect(model.save(path, { dataFile: "../out.data" })).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
  expect(readFileSync(`${path}.data`)).toEqual(data);
});

test("keeping the data file writes only the graph, and only beside it", async () => {
  const { folder, path } = await savedExternally();
  const model = await open(path);
  await model.renameValue({ from: "sum", to: "total" });
  await model.save(path, { form: "keep" });
  expect(listing(folder)).toEqual(["model.onnx", "model.onnx.data"]);
  expect(await (await open(path)).toBytes()).toEqual(await model.toBytes());
  await expect(model.save(join(folder, "other/model.onnx"), { form: "keep" })).rejects.toThrow("not beside");
});

test("a symbolic link is replaced, not its target", async () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "target"), "earlier work");
  symlinkSync("target", join(folder, "link.onnx"));
  await (await modelFrom(text)).save(join(folder, "link.onnx"));
  expect(lstatSync(join(folder, "link.onnx")).isFile()).toBe(true);
  expect(readFileSync(join(folder, "target"), "utf8")).toBe("earlier work");
});

test("a data file that links out of the folder is not read", async () => {
  const { folder, path } = await savedExternally();
  mkdirSync(join(folder, "inner"));
  copyFileSync(path, join(folder, "inner/model.onnx"));
  symlinkSync("../model.onnx.data", join(folder, "inner/model.onnx.data"));
  await expect((await open(join(folder, "inner/model.onnx"))).toBytes()).rejects.toThrow(
    "leads out of the model's folder",
  );
});

test("references to a missing data file survive a save", async () => {
  const { folder, path } = await savedExternally();
  const [bytes, data] = [readFileSync(path), readFileSync(`${path}.data`)];
  rmSync(`${path}.data`);
  const model = await open(path);
  await expect(model.toBytes()).rejects.toMatchObject({ code: "MISSING_DATA" });
  await model.save(join(folder, "again.onnx"));
  expect(readFileSync(join(folder, "again.onnx"))).toEqual(bytes);
  const given = closeAfterTest(
    await openModel(new Blob([bytes]), { externalData: [new File([data], "model.onnx.data")] }),
  );
  expect((await given.toFiles()).map(({ name, size }) => [name, size])).toEqual([
    ["model.onnx", bytes.length],
    ["model.onnx.data", data.length],
  ]);
});

test.each([
  ["model.onnx", "auto"],
  ["model.onnx.data", "auto"],
  ["model.onnx.data", "keep"],
] as const)("a change of %s on disk is detected, not copied, in the form %s", async (name, form) => {
  const folder = temporaryFolder();
  const [path, changed] = [join(folder, "model.onnx"), join(folder, name)];
  await (await modelFrom(text)).save(path, { form: changed === path ? "single" : "external" });
  const before = listing(folder);
  const model = await open(path);
  await model.renameValue({ from: "sum", to: "total" });
  writeFileSync(changed, Buffer.alloc(statSync(changed).size));
  utimesSync(changed, 1, 1);
  await expect(model.save(join(folder, "out.onnx"), { form })).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
  expect(listing(folder)).toEqual(before);
});

test("a source that was replaced or removed is still saved as it was opened", async () => {
  const { folder, path } = await savedExternally();
  const model = await open(path);
  const before = await model.toBytes();
  await (await modelFrom("g (float x) => (float y) { y = Neg(x) }")).save(path);
  expect(listing(folder)).toEqual(["model.onnx"]);
  expect(await model.toBytes()).toEqual(before);
});

test("a private model stays private, and so does its new data file", async () => {
  const { path } = await savedExternally();
  chmodSync(path, 0o600);
  const files = await (await open(path)).save(path);
  expect(files.map((file) => statSync(file.path).mode & 0o777)).toEqual([0o600, 0o600]);
});

test("saving as text tells what it leaves out", async () => {
  const { folder, path } = await savedExternally();
  rmSync(`${path}.data`);
  const warnings: string[] = [];
  const out = join(folder, "out.json");
  await (await open(path)).save(out, { indent: 0, onWarning: (warning) => warnings.push(warning) });
  expect(warnings).toContainEqual(expect.stringContaining("references in place of data"));
  expect(readFileSync(out, "utf8").trim()).not.toContain("\n");
  expect(cli(folder, "sort-nodes", path, out).stderr).toContain("Warning: Wrote references");
});

test("data past 4 GiB is read in place, and one file of that size is refused", async () => {
  const folder = temporaryFolder();
  const count = 2 ** 18;
  const model = await open(writeSparseModel(folder, 5000, count));
  await expect(model.save(join(folder, "out.onnx"), { form: "single" })).rejects.toMatchObject({ code: "LIMIT" });
  await model.extract({ inputs: ["t4999"], outputs: ["t5000"] });
  await model.save(join(folder, "out.onnx"));
  const data = readFileSync(join(folder, "out.onnx.data"));
  expect([data.length, data.readFloatLE(data.length - 4)]).toEqual([count * 4, 5000]);
  if (!onNativeHost) expect(model.heapBytes).toBeLessThan(64 << 20);
});

test("an edit keeps unknown fields", async () => {
  const folder = temporaryFolder();
  await (await modelFrom(text)).save(join(folder, "in.onnx"));
  const mark = `m = onnx.load('in.onnx'); g = m.graph
for part in (m, g, g.node[0], g.node[1].attribute[0], g.node[1].attribute[0].g, g.input[0], g.input[0].type, g.initializer[0]):
    part.MergeFromString(b'\\xba\\x3e\\x02hi')
onnx.save(m, 'in.onnx'); g.input[0].name = g.node[0].input[0] = 'z'; onnx.save(m, 'expected.onnx')`;
  python(mark, { cwd: folder });
  const model = await open(join(folder, "in.onnx"));
  await model.renameValue({ from: "x", to: "z" });
  expect(readFileSync(join(folder, "expected.onnx")).equals(await model.toBytes())).toBe(true);
});
