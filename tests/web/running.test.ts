import { readFileSync } from "node:fs";
import { join } from "node:path";
import { encode } from "fast-png";
import { writeNpz } from "onnxsmith";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { python } from "../support/judges.js";
import { randomNumbers, weight } from "../support/models.js";
import { useEditor, type Editor } from "./editor.js";

const openEditor = useEditor();

const valuesOf = (editor: Editor, name: string) => editor.page.getByRole("region", { name: `Values of ${name}` });

async function elementsOf(editor: Editor, name: string): Promise<string[]> {
  await valuesOf(editor, name).waitFor();
  return valuesOf(editor, name).locator("li > :last-child").allTextContents();
}

const archive = (numbers: number[]) =>
  writeNpz({ x: { dtype: "float32", shape: [numbers.length], data: Float32Array.from(numbers) } });

test("a dropped photo is classified, and an edge shows what flowed through it", async () => {
  const editor = await openEditor();
  await editor.open(`colours (float[1,3,6,6] x) => (float[1,3] y) {
    [neg] inverse = Neg(x) [abs] size = Abs(inverse) [pool] means = GlobalAveragePool(size) [flatten] y = Flatten(means)
  }`);
  const data = Uint8Array.from({ length: 8 * 8 * 3 }, (_, at) => [51, 255, 0][at % 3] as number);
  await editor.drop([editor.file("green.png", encode({ width: 8, height: 8, channels: 3, data }))]);
  expect(await elementsOf(editor, "y")).toEqual(["0.2", "1", "0"]);
  await editor.choose(editor.button("Name the classes"), editor.file("names.txt", "\uFEFFred\r\ngreen\r\nblue\r\n"));
  await editor.page.getByText("1 green").waitFor();
  const top = editor.page.getByRole("figure", { name: "Top classes" }).locator("dt");
  expect(await top.allTextContents()).toEqual(["1 green", "0 red", "2 blue"]);

  await editor.clickEdgeUnder("Neg neg");
  expect(await elementsOf(editor, "inverse")).toEqual(Array(8).fill("-0.2"));
  await valuesOf(editor, "inverse").getByRole("img", { name: "Heat map" }).waitFor();
  await editor.page.keyboard.press("Escape");
  await editor.clickCard("Abs abs");
  await editor.page.keyboard.press("b");
  await editor.page.getByText("The model has changed since it last ran.").waitFor();
});

test("a model runs on random inputs of a chosen size, on typed values, on a .npz file and on a sound", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open("g (float[length] x) => (float[length] y) { y = Neg(x) }");
  await editor.button("Run").click();
  await page.getByText("Sizes and values").click();
  await editor.type("length", "5");
  expect(await elementsOf(editor, "y")).toHaveLength(5);
  await page.getByRole("textbox", { name: "length" }).fill("");
  await editor.type("x", "1, 2.5");
  await expect.poll(() => elementsOf(editor, "y"), editor.patience).toEqual(["-1", "-2.5"]);
  await page.getByRole("textbox", { name: "x", exact: true }).fill("");
  await editor.drop([editor.file("inputs.npz", await archive([3, 4, -5]))]);
  await expect.poll(() => elementsOf(editor, "y"), editor.patience).toEqual(["-3", "-4", "5"]);
  const code = `import wave
with wave.open("sound.wav", "wb") as file:
    file.setparams((1, 2, 16000, 0, "NONE", ""))
    file.writeframes(np.int16([0, 16384, -8192, 0]).tobytes())`;
  python(code, { cwd: editor.folder });
  await editor.drop([`${editor.folder}/sound.wav`]);
  await page.getByText("It ran on sound.wav").waitFor();
  expect((await elementsOf(editor, "y")).map((text) => Math.round(100 * Number(text)))).toEqual([0, -50, 25, 0]);
});

test("Verify takes the user's inputs and tolerances, lists the layers, and keeps its verdict with its model", async () => {
  const editor = await openEditor();
  const { page } = editor;
  const text =
    "g (float[4] x) => (float[4] y) { [abs] size = Abs(x) [neg] negated = Neg(size) [exp] y = Exp(negated) }";
  await editor.open(text, "other.onnx");
  await editor.open(text);
  await editor.clickCard("Abs abs");
  await page.keyboard.press("b");
  await editor.edited(1);
  await editor.button("Verify").click();
  await editor.drop([
    editor.file("positive.npz", await archive([0, 0, 1, 2])),
    editor.file("more.npz", await archive([-1, 0, 1, 2])),
  ]);
  await page.getByLabel("Compare every layer").check();
  await editor.button("Run both").click();
  await page.getByText("The results differ").waitFor();
  await page.getByRole("table", { name: "Layers" }).getByRole("button", { name: "negated" }).click();
  await editor.button("other.onnx").click();
  await editor.button("Verify").click();
  await page.getByText("This model has no edits.").waitFor();
  expect(await page.getByText("The results").count()).toBe(0);

  await editor.button("model.onnx •").click();
  expect(await page.getByLabel("Value name").inputValue()).toBe("negated");
  await editor.button("Verify").click();
  await page.getByText("The results differ").waitFor();
  await editor.button("Remove more.npz").click();
  await page.getByText("Tolerances").click();
  await editor.type("Absolute tolerance", "0,5");
  await page.getByRole("alert").getByText("0,5").waitFor();
  await page.getByLabel("Absolute tolerance").fill("1e-6");
  await editor.button("Run both").click();
  await page.getByText("The results agree").waitFor();
});

test("Quantize shows size against error, keeps a layer in float with a click, and exports what replays it", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open(`g (float[4,64] x) => (float[4,64] y) <${weight("a", [64, 64])}, ${weight("b", [64, 64], 2)}> {
    [first] h = MatMul(x, a) [relu] r = Relu(h) [second] y = MatMul(r, b)
  }`);
  await editor.button("Quantize").click();
  const sample = async (seed: number) =>
    editor.file(
      `${seed}.npz`,
      await writeNpz({ x: { dtype: "float32", shape: [4, 64], data: Float32Array.from(randomNumbers(256, seed)) } }),
    );
  await editor.drop([await sample(3), await sample(4)]);
  await editor.button("Remove 4.npz").waitFor();
  await editor.button("Quantize the model").click();
  await editor.button("Keep first in float").click();
  await page.getByRole("img", { name: "Size against error" }).waitFor();
  const rows = await page.getByRole("list", { name: "Attempts" }).getByRole("button").allTextContents();
  const [whole, spared] = rows.map((row) => /([\d.]+) KiB([\d.]+) dB/.exec(row)?.slice(1).map(Number));
  expect([spared![0]! > whole![0]!, spared![1]! > whole![1]!]).toEqual([true, true]);

  const { bytes } = await editor.download();
  await editor.button("Close quantize").click();
  await editor.edited(1);
  await editor.showTab("History");
  await editor.button("Export the edits").click();
  const files = await editor.downloadZip(() => page.locator("dialog .primary").click());
  for (const [name, content] of Object.entries(files)) editor.file(name, content);
  expect(cli(editor.folder, "apply", "model.onnx", "again.onnx", "--recipe", "model.recipe.json").status).toBe(0);
  expect(new Uint8Array(readFileSync(join(editor.folder, "again.onnx")))).toEqual(bytes);
});

test("the profile lists the nodes that ran, and each leads to its card", async () => {
  const editor = await openEditor();
  await editor.open("g (float[64,64] x) => (float[64,64] y) { [square] h = MatMul(x, x) [soften] y = Softmax(h) }");
  await editor.button("Run").click();
  await editor.button("Find the slow nodes").click();
  await editor.button("Time the nodes").click();
  const table = editor.page.getByRole("table", { name: "Time by node" });
  await table.getByRole("button", { name: "soften" }).click();
  expect((await table.locator(".link").allTextContents()).sort()).toEqual(["soften", "square"]);
  await editor.page.locator("[aria-label='Softmax soften'][aria-selected=true]").waitFor();
});
