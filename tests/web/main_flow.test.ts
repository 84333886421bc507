import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { expectSameResults, floats, ort, python, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, weight } from "../support/models.js";
import { useEditor } from "./editor.js";
import { classifier, FORK, images } from "./models.js";

const openEditor = useEditor();

const WIDE = `wide (float[1,32] x) => (float[1,32] y) <${weight("w", [32, 32])}> { [dense] y = MatMul(x, w) }`;

test("a model gets a dynamic batch and a new constant, is split and merged, and still runs", async () => {
  const editor = await openEditor();
  await editor.open(classifier());
  await editor.type("Axis 0 of x", "N");
  await editor.edited(1);
  await editor.type("Axis 0 of x", "1.5");
  await editor.page.getByRole("alert").getByText("1.5").waitFor();
  await editor.button("Dismiss").last().click();
  await editor.showTab("Tables");
  await editor.type("Values of scale", "-3");
  await editor.showTab("Graph");
  await editor.edited(2);

  await editor.button("Split").click();
  await editor.clickEdgeUnder("Relu relu");
  await editor.page.getByText("part-2.onnx").waitFor();
  const zipped = await editor.downloadZip(() => editor.button("Download parts").click());
  expect(Object.keys(zipped)).toEqual(["part-1.onnx", "part-2.onnx", "split.json"]);
  await editor.button("Open parts").click();
  await editor.card("output activated").waitFor();
  await editor.button("Merge").click();
  await editor.button("Merge in series").click();
  await editor.page.getByRole("heading", { name: "merged.onnx" }).waitFor();
  const { name, bytes } = await editor.download();
  expect(name).toBe("merged.onnx");

  const batch = images(3).x.data as Float32Array;
  const reference = await modelFrom(classifier("-3.0"));
  const rows: number[] = [];
  for (const at of [0, 32, 64]) {
    const { y } = await runInOrt(reference, { x: floats([1, 2, 4, 4], [...batch.subarray(at, at + 32)]) });
    rows.push(...(y?.data as Float32Array));
  }
  const expected = { y: floats([3, 3], rows) };
  expectSameResults(await runInOrt(bytes, images(3)), expected);
  expectSameResults(
    await runInOrt(zipped["part-2.onnx"]!, await runInOrt(zipped["part-1.onnx"]!, images(3))),
    expected,
  );
});

test("the example cleans and simplifies, and undo gives back its bytes", async () => {
  const editor = await openEditor();
  await editor.button("Try an example").click();
  await editor.drawn();
  const original = await editor.download();
  await editor.button("Clean").click();
  await editor.button("Simplify").click();
  await editor.edited(2);
  const edited = await editor.download();
  const image = { image: floats([1, 3, 32, 32]) };
  expect(edited.bytes.length).toBeLessThan(original.bytes.length);
  expectSameResults(await runInOrt(edited.bytes, image), await runInOrt(original.bytes, image));

  await editor.page.keyboard.press("Control+z");
  await editor.page.keyboard.press("Control+z");
  await editor.edited(0);
  expect((await editor.download()).bytes).toEqual(original.bytes);
  await editor.showTab("History");
  await editor.page.getByRole("list", { name: "History" }).getByText("Simplify", { exact: true }).click();
  await editor.edited(2);
  expect((await editor.download()).bytes).toEqual(edited.bytes);
});

test("a second dropped model is merged by pairing an output with an input", async () => {
  const editor = await openEditor();
  await editor.open(FORK);
  await editor.button("Merge").click();
  await editor.open("tail (float[4] a, float[4] b) => (float[4] z) { z = Sub(a, b) }", "tail.onnx");
  await editor.page.getByLabel("b comes from").selectOption("y");
  await editor.button("Merge in series").click();
  await editor.page.getByRole("heading", { name: "merged.onnx" }).waitFor();
  const feeds = { x: floats([4], [-2, -1, 1, 3]), a: floats([4], [10, 20, 30, 40]) };
  expectSameResults(await runInOrt((await editor.download()).bytes, feeds), { z: floats([4], [12, 21, 30, 40]) });
});

test("a folder with external data opens, and downloads as a zip", async () => {
  const editor = await openEditor();
  const model = await modelFrom(WIDE);
  const folder = join(editor.folder, "export");
  mkdirSync(folder);
  await model.save(join(folder, "wide.onnx"), { dataFile: "weights.bin" });
  await editor.drop([folder]);
  await editor.drawn();
  const { "wide.onnx": graph, ...externalData } = await editor.downloadZip();
  expect(Object.keys(externalData)).toEqual(["wide.onnx.data"]);
  const x = { x: floats([1, 32]) };
  const downloaded = closeAfterTest(await openModel(graph!, { externalData }));
  expectSameResults(await runInOrt(downloaded, x), await runInOrt(model, x));
});

test("a missing data file is a problem until it is dropped, and the edits stay", async () => {
  const editor = await openEditor();
  const model = await modelFrom(WIDE);
  await model.save(join(editor.folder, "wide.onnx"), { dataFile: "weights.bin" });
  await editor.drop([join(editor.folder, "wide.onnx")]);
  await editor.type("Axis 0 of x", "N");
  await editor.edited(1);
  await editor.showTab("Problems");
  await editor.page.getByRole("list", { name: "Problems" }).getByText("weights.bin").waitFor();
  await editor.drop([join(editor.folder, "weights.bin")]);
  await editor.page.getByText("No problems found.").waitFor();
  await model.setDim({ axis: 0, dim: "N" });
  const x = { x: floats([2, 32]) };
  expectSameResults(await runInOrt((await editor.downloadAs("one file")).bytes, x), await runInOrt(model, x));
});

test("a file that is no model gets its cause named, and the open model stays usable", async () => {
  const editor = await openEditor();
  const bytes = await editor.open(FORK);
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 12345\n`;
  await editor.drop([editor.file("pointer.onnx", pointer)]);
  await editor.page.getByRole("alert").getByText("Git LFS").waitFor();
  expect((await editor.download()).bytes).toEqual(bytes);
});

test("a frozen TensorFlow graph is converted, and one that cannot be is cut in a form", async () => {
  const editor = await openEditor();
  const field = (number: number, bytes: number[]) => [(number << 3) | 2, bytes.length, ...bytes];
  const text = (number: number, content: string) => field(number, [...Buffer.from(content)]);
  const attribute = (name: string, value: number[]) => field(5, [...text(1, name), ...field(2, value)]);
  const [float, fourLong] = [[0x30, 1], field(7, field(2, [0x08, 4]))];
  const node = (name: string, op: string, input: string) =>
    field(1, [...text(1, name), ...text(2, op), ...text(3, input), ...attribute("T", float)]);
  const placeholder = (shape: number[]) =>
    field(1, [...text(1, "x"), ...text(2, "Placeholder"), ...attribute("dtype", float), ...shape]);
  const graph = [...placeholder(attribute("shape", fourLong)), ...node("y", "Relu", "x")];
  await editor.drop([editor.file("frozen.pb", Uint8Array.from(graph))]);
  await editor.drawn();
  const { name, bytes } = await editor.download();
  expect(name).toBe("frozen.onnx");
  expectSameResults(await runInOrt(bytes, { "x:0": floats([4], [-2, -1, 1, 3]) }), {
    "y:0": floats([4], [0, 0, 1, 3]),
  });

  const odd = [...placeholder([]), ...node("y", "Relu", "x"), ...node("z", "NoSuchOperator", "y")];
  await editor.drop([editor.file("odd.pb", Uint8Array.from(odd))]);
  await editor.page.getByRole("dialog").getByRole("alert").waitFor();
  await editor.page.getByLabel("Outputs", { exact: true }).last().fill("y");
  await editor.type("x", "Nx2");
  await editor.page.getByRole("heading", { name: "odd.onnx" }).waitFor();
  const code = `model = onnx.load_from_string(sys.stdin.buffer.read())
onnx.checker.check_model(model, full_check=True)
print(onnx.helper.printable_value_info(model.graph.output[0]))`;
  expect(python(code, { input: (await editor.download()).bytes }).trim()).toBe("%y:0[FLOAT, Nx2]");
});

test("JSON, text, SVG and PNG download, and the SVG is the command's", async () => {
  const editor = await openEditor();
  const bytes = await editor.open(classifier());
  for (const format of ["JSON", "Text"]) {
    const text = await editor.downloadAs(format);
    const reopened = closeAfterTest(await openModel(text.bytes, { name: text.name }));
    expectSameResults(await runInOrt(reopened, images()), await runInOrt(bytes, images()), 0);
  }
  expect(cli(editor.folder, "draw", "model.onnx", "drawn.svg").status).toBe(0);
  expect((await editor.downloadAs("SVG")).bytes).toEqual(
    new Uint8Array(readFileSync(join(editor.folder, "drawn.svg"))),
  );
  const png = Buffer.from((await editor.downloadAs("PNG")).bytes);
  expect(png.toString("latin1", 1, 4)).toBe("PNG");
  expect(png.readUInt32BE(20)).toBeGreaterThan(800);
});

test("two models become the branches of one", async () => {
  const editor = await openEditor();
  await editor.open("yes (float[4] x) => (float[4] y) { y = Neg(x) }");
  await editor.button("Merge").click();
  await editor.open("no (float[4] x) => (float[4] y) { y = Abs(x) }", "no.onnx");
  await editor.showTab("As branches");
  await editor.page.getByLabel("New input that chooses").fill("flag");
  await editor.button("Merge under one If").click();
  await editor.page.getByRole("heading", { name: "no_merged.onnx" }).waitFor();
  const feeds = { x: floats([4], [-2, -1, 1, 3]), flag: new ort.Tensor("bool", [true], [1]) };
  expectSameResults(await runInOrt((await editor.download()).bytes, feeds), { y: floats([4], [2, 1, -1, -3]) });
});
