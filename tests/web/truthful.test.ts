// What the page says of files, numbers and differences is so.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { expectSameResults, floats, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, weight } from "../support/models.js";
import { useEditor } from "./editor.js";
import { blocks } from "./models.js";

const openEditor = useEditor();

const wide = (seed: number) =>
  `wide (float[1,64] x) => (float[1,64] y) <${weight("w", [64, 64], seed)}> { [dense] y = MatMul(x, w) }`;

test("missing, short and wrong data files are named and can be replaced, and the graph alone has no weights", async () => {
  const editor = await openEditor();
  const { page } = editor;
  const [model, wrong] = [await modelFrom(wide(1)), await modelFrom(wide(2))];
  await model.save(join(editor.folder, "wide.onnx"), { dataFile: "weights.bin" });
  await wrong.save(join(editor.folder, "wrong.onnx"), { dataFile: "wrong.bin" });
  await editor.drop([join(editor.folder, "wide.onnx")]);
  await editor.drawn();
  await editor.download();
  await page.getByText("The download lacks weights").waitFor();

  await editor.choose(editor.button("Choose weights.bin"), editor.file("short.bin", new Uint8Array(8)));
  await page.getByText("Some weights still cannot be read").waitFor();
  await editor.choose(editor.button("Choose weights.bin"), join(editor.folder, "wrong.bin"));
  await page.getByText("Read 1 data file").waitFor();
  await editor.type("Axis 0 of x", "N");
  await editor.edited(1);
  await editor.drop([join(editor.folder, "weights.bin")]);
  await page.getByText("Replayed 1 edit.").waitFor();
  const x = { x: floats([1, 64]) };
  expectSameResults(await runInOrt((await editor.downloadAs("one file")).bytes, x), await runInOrt(model, x));

  const { bytes } = await editor.downloadAs("graph only");
  expect(bytes.length).toBeLessThan(1000);
  const externalData = { "weights.bin": readFileSync(join(editor.folder, "weights.bin")) };
  expectSameResults(
    await runInOrt(closeAfterTest(await openModel(bytes, { externalData })), x),
    await runInOrt(model, x),
  );
  await editor.open(wide(1), "whole.onnx");
  expect((await editor.downloadAs("graph only")).bytes.length).toBeLessThan(1000);
});

test("a README is not taken for a model, whether it is dropped or chosen in a model's place", async () => {
  const editor = await openEditor();
  const readme = editor.file("README.md", "# A model\n\nIt is good.\n");
  await editor.drop([readme]);
  await editor.page.getByRole("alert").getByText("README.md is not a model").waitFor();
  await editor.open(wide(1));
  editor.file("model.onnx", "gone");
  await editor.button("Download").click();
  await editor.choose(editor.button("Choose again"), readme);
  await editor.page.getByText("None of these files is one").waitFor();
  expect(await editor.page.getByText("Reopened").count()).toBe(0);
  expect(await editor.button("Choose again").count()).toBe(1);
});

test("a download asks first about errors that the edits added, and tells of those that the model came with", async () => {
  const editor = await openEditor();
  await editor.open("g (int32[4] x) => (float[4] y) { [cast] numbers = Cast<to = 1>(x) [root] y = Sqrt(numbers) }");
  await editor.clickCard("Cast cast");
  await editor.page.keyboard.press("b");
  await editor.edited(1);
  await editor.button("Download").click();
  await editor.page.getByRole("dialog").getByText("root").first().waitFor();
  await editor.button("Go back").click();
  await editor.button("model.onnx •").waitFor();
  await editor.button("Download").click();
  const { bytes } = await editor.download(() => editor.button("Download anyway").click());
  await editor.button("Dismiss").last().click();

  await editor.drop([editor.file("broken.onnx", bytes)]);
  await editor.page.getByRole("heading", { name: "broken.onnx" }).waitFor();
  await editor.download();
  await editor.page.getByText(/The download has \d errors?/).waitFor();
});

test("all safe repairs are made at once", async () => {
  const editor = await openEditor();
  await editor.open(`old (float[1,4] x) => (float[4] y) { y = Neg(h) h = Squeeze<axes = [0]>(x) }`);
  await editor.showTab("Problems");
  await editor.button("Repair all that is safe").click();
  await editor.page.getByText("No problems found.").waitFor();
  const results = await runInOrt((await editor.download()).bytes, { x: floats([1, 4], [1, 2, 3, 4]) });
  expectSameResults(results, { y: floats([4], [-1, -2, -3, -4]) });
});

test("Compare never sets a model against itself, and does not take new names for a new structure", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open(blocks(75));
  await editor.button("Compare").click();
  await page.getByText("This model has no edits.").waitFor();
  expect(await page.getByLabel("Compare with").locator("option").allTextContents()).toEqual(["None chosen"]);
  await page.keyboard.press("Control+k");
  await editor.pick("prefix names");
  await page.getByLabel("nodes", { exact: true }).check();
  await page.getByLabel("values", { exact: true }).check();
  await editor.type("Prefix", "new/");
  await page.getByText("Only names differ.").waitFor();
  expect(await page.getByRole("region", { name: "Nodes" }).count()).toBe(0);
  await page.getByLabel("Ignore names").check();
  await page.getByText("The models are the same, names aside.").waitFor();
});

test("tables sort numbers as numbers, and show integers in full and NaN", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open(`g (float[4] x) => (float[4] y) <float a = {0.25}, float b = {-0.5}, float c = {0.125}, float d = {-10},
    int64[5] ids = {1, 2, 3, 4, 50256}, float[5] holes = {5, 6, nan, 7, 8}> { y = Mul(x, a) }`);
  await editor.showTab("Tables");
  await page.getByText("1 … 10053.2 … 50256").waitFor();
  await page.getByText("1 NaN, 5 … 6.5 … 8").waitFor();
  await page.getByRole("columnheader").getByText("Values").click();
  expect(await page.getByRole("rowgroup").locator(".link").allTextContents()).toEqual([
    "d",
    "b",
    "c",
    "a",
    "ids",
    "holes",
  ]);
});

test("costs say which sizes they assume, take others, and mark what could not be counted", async () => {
  const editor = await openEditor();
  const { page } = editor;
  const dense = `<${weight("w", [4, 5])}> { [dense] h = MatMul(x, w)`;
  await editor.open(`g (float[batch,4] x) => (float[batch,5] y) ${dense} y = Relu(h) }`);
  await editor.showTab("Overview");
  const total = page.locator("dt:text-is('Multiply-accumulates') + dd");
  await total.getByText("20", { exact: true }).waitFor();
  await page.getByRole("note").getByLabel("batch").fill("8");
  await total.getByText("160", { exact: true }).waitFor();

  await editor.open(
    `<ir_version: 9, opset_import: ["": 18, "mine": 1]>
    g (float[1,4] x) => (float[1,5] y) ${dense} [odd] m = mine.Odd(h) [late] y = MatMul(m, w) }`,
    "opaque.onnx",
  );
  await editor.showTab("Overview");
  await total.getByText("≥").waitFor();
  await editor.showTab("Tables");
  await editor.showTab("Nodes");
  await page.getByRole("note").getByText("could not be counted").waitFor();
  const marks = (name: string) => page.getByRole("row").filter({ hasText: name }).getByText("≥").count();
  expect([await marks("dense"), await marks("late")]).toEqual([0, 2]);
});
