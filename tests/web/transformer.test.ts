import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { expectSameResults, floats, ort, python, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, weight } from "../support/models.js";
import { useEditor, type Editor } from "./editor.js";

const openEditor = useEditor();

const ids = (numbers: number[]) => new ort.Tensor("int64", BigInt64Array.from(numbers, BigInt), [1, numbers.length]);

const heads = (name: string, from: string, matrix: string) => `${name}_flat = MatMul(${from}, ${matrix})
  ${name}_split = Reshape(${name}_flat, split) ${name} = Transpose<perm = [0,2,1,3]>(${name}_split)`;

const attention = (name: string, [q, k, v]: string[], cap = "Identity") => `
  ${name}_keys = Transpose<perm = [0,1,3,2]>(${k}) ${name}_raw = MatMul(${q}, ${name}_keys)
  [${name}_cap] ${name}_scores = ${cap}(${name}_raw) [${name}_softmax] ${name}_weights = Softmax(${name}_scores)
  ${name}_mixed = MatMul(${name}_weights, ${v}) ${name}_turned = Transpose<perm = [0,2,1,3]>(${name}_mixed)
  ${name} = Reshape(${name}_turned, merged)`;

/** Its second block caps its scores in a way that no fused operator has. */
function decoder({ cache = true, headSeed = 5 } = {}): string {
  const past = cache ? ", float[B,2,P,16] past_key, float[B,2,P,16] past_value" : "";
  const present = (part: string, fresh: string) =>
    `present_${part} = ${cache ? `Concat<axis = 2>(past_${part}, ${fresh})` : `Identity(${fresh})`}`;
  return `decoder (int64[B,S] input_ids${past})
    => (float[B,S,40] logits, float[B,2,T,16] present_key, float[B,2,T,16] present_value)
    <${weight("table", [40, 32])}, ${weight("wq", [32, 32], 2)}, ${weight("wk", [32, 32], 3)}, ${weight("wv", [32, 32], 4)},
     ${weight("head", [32, 40], headSeed)}, int64[4] split = {0,0,2,16}, int64[3] merged = {0,0,32}> {
    x = Gather(table, input_ids) ${heads("q", "x", "wq")} ${heads("k", "x", "wk")} ${heads("v", "x", "wv")}
    ${present("key", "k")} ${present("value", "v")} ${attention("first", ["q", "present_key", "present_value"])}
    ${heads("h", "first", "wq")} ${attention("second", ["h", "h", "h"], "Softsign")} logits = MatMul(second, head)
  }`;
}

const feeds = {
  input_ids: ids([3, 17, 8]),
  past_key: floats([1, 2, 2, 16]),
  past_value: floats([1, 2, 2, 16], undefined, 9),
};

const fusedIn = (editor: Editor) => editor.page.getByRole("list", { name: "Fused", exact: true });

test("fusing reports what it made and what stayed, leads to both, and gives way to the other operators", async () => {
  const editor = await openEditor();
  const { page } = editor;
  const original = await editor.open(decoder());
  await page.keyboard.press("Control+k");
  await editor.pick("fuse");
  await editor.button("Apply").click();
  await fusedIn(editor).getByText("1 Attention").waitFor();
  const stayed = page.getByRole("list", { name: "Not fused" });
  await stayed.getByText("Softsign node 'second_cap'").waitFor();
  await stayed.getByRole("button", { name: "second_softmax" }).click();
  await page.locator("[aria-label='Softmax second_softmax'][aria-selected=true]").waitFor();

  await editor.button("Fuse this way instead").click();
  await fusedIn(editor).getByText("1 MultiHeadAttention").waitFor();
  await page.getByRole("checkbox", { name: "Chunked batches" }).check();
  await editor.button("Fuse this way instead").click();
  await editor.button("Fuse the model").waitFor();
  await editor.button("Undo").click();
  await fusedIn(editor).waitFor({ state: "detached" });
  await editor.button("Redo").click();
  await fusedIn(editor).getByRole("button", { name: "Show" }).click();
  await editor.button("Close transformer").click();
  await editor.edited(1);
  await editor.button("Reconnect query").waitFor();
  expectSameResults(await runInOrt((await editor.download()).bytes, feeds), await runInOrt(original, feeds));

  await editor.button("Verify").click();
  await editor.button("Run both").click();
  const tokens = page.getByRole("figure", { name: "Generated tokens" });
  await tokens.getByText("both choose the same 8 tokens").waitFor();
  await editor.open(decoder({ headSeed: 6 }), "other.onnx");
  await editor.button("Run both").click();
  await tokens.getByText(/they part at token \d/).waitFor();
  expect(await tokens.locator("dd .error").count()).toBeGreaterThan(0);
});

test("the decoder with a cache becomes the branch for true, though it was opened second", async () => {
  const editor = await openEditor();
  const first = await editor.open(decoder({ cache: false }), "decoder_model.onnx");
  await editor.button("Transformer").click();
  await editor.button("Merge two decoders…").click();
  const cached = await editor.open(decoder(), "decoder_with_past_model.onnx");
  await editor.button("Merge under one If").click();
  await editor.page.getByRole("heading", { name: "decoder_model_merged.onnx" }).waitFor();
  await editor.button("Transformer").click();
  await editor.button("Keep the last logits only").click();
  const { bytes } = await editor.download();
  expect(bytes.length).toBeLessThan(1.2 * cached.length);
  for (const source of [first, cached]) {
    const use_cache_branch = new ort.Tensor("bool", [source === cached], [1]);
    const last = Array.from((await runInOrt(source, feeds)).logits!.data as Float32Array).slice(-40);
    expectSameResults(await runInOrt(bytes, { ...feeds, use_cache_branch }), { logits: floats([1, 1, 40], last) });
  }
});

test("a large tied table is stored once, and the weights are spread over files of a given size", async () => {
  const editor = await openEditor();
  const { page, folder } = editor;
  await (
    await modelFrom(`g (int64[1,S] input_ids) => (float[1,S,6000] logits) {
      x = Gather(table, input_ids) h = MatMul(x, mix) logits = MatMul(h, head) }`)
  ).save(join(folder, "model.onnx"));
  const code = `model = onnx.load("model.onnx")
table, mix = (np.random.default_rng(0).standard_normal((rows, 256), np.float32) for rows in (6000, 256))
model.graph.initializer.extend(map(onnx.numpy_helper.from_array, (table, mix, table.T), ("table", "mix", "head")))
onnx.save(model, "model.onnx")`;
  python(code, { cwd: folder });
  await editor.drop([join(folder, "model.onnx")]);
  await editor.button("Transformer").click();
  await editor.button("Store tied weights once").click();
  await editor.button("Download as…").click();
  await editor.pick("several data files");
  await editor.type("Largest data file", "1MB");
  await page.getByRole("alert").getByText("'table'").waitFor();
  const files = await editor.downloadZip(() => editor.type("Largest data file", "6.2 MB"));
  await page.getByText('"model.onnx": 2').waitFor();
  expect(Object.keys(files)).toEqual(["model.onnx", "model.onnx_data", "model.onnx_data_1"]);
  const { "model.onnx": graph, ...externalData } = files;
  for (const { length } of Object.values(externalData)) expect(length).toBeLessThanOrEqual(6_200_000);
  const [saved, original] = await Promise.all([
    openModel(graph!, { externalData }),
    openModel(join(folder, "model.onnx")),
  ]);
  const run = async (model: typeof saved) => runInOrt(await closeAfterTest(model).toBytes({ form: "single" }), feeds);
  expectSameResults(await run(saved), await run(original));
});

test("a pooled encoder's variants download together, with each one's size and error", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open(`g (int64[1,S] input_ids, int64[1,S] attention_mask) => (float[1,S,32] last_hidden_state)
    <${weight("table", [40, 32])}, ${weight("w", [32, 32], 2)}> { x = Gather(table, input_ids) last_hidden_state = MatMul(x, w) }`);
  await editor.button("Transformer").click();
  await editor.button("Add pooling…").click();
  await page.getByLabel("Normalize").selectOption("Yes");
  await editor.button("Apply").click();
  await editor.button("Export variants…").click();
  await page.getByLabel("q4f16").uncheck();
  await page.getByLabel("Name", { exact: true }).fill("text.onnx");
  const files = await editor.downloadZip(() => editor.button("Download them").click());
  expect(Object.keys(files)).toEqual(["text.onnx", "text_fp16.onnx", "text_quantized.onnx", "text_q4.onnx"]);
  const rows = await page.getByRole("region", { name: "Size and error" }).getByRole("listitem").allTextContents();
  const sizes = Object.values(files).map(({ length }) => (length / 1024).toFixed(1));
  expect(rows.map((row) => /([\d.]+) KiB/.exec(row)?.[1])).toEqual(sizes);
  const [half, eight, four] = rows.slice(1).map((row) => Number(/([\d.]+) dB in embedding/.exec(row)?.[1]));
  expect([half! > eight!, eight! > four!, four! > 10]).toEqual([true, true, true]);
  const text = { ...feeds, attention_mask: ids([1, 1, 0]) };
  const whole = await runInOrt(files["text.onnx"]!, text);
  expect(Math.hypot(...(whole.embedding!.data as Float32Array))).toBeCloseTo(1, 5);
  expectSameResults(await runInOrt(files["text_fp16.onnx"]!, text), whole, 0.01);
});

test("a message names the page's own titles and labels, where the command has flags", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open("g (float[4] x) => (float[4] y) { y = Neg(x) }");
  await page.keyboard.press("Control+k");
  await editor.pick("lower");
  await editor.button("Apply").click();
  await page.getByRole("alert").getByText("“Target”, “File of allowed operators”").waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.press("Control+k");
  await editor.pick("clean");
  await page.getByText("Runs “Remove initializers from inputs”").waitFor();
});
