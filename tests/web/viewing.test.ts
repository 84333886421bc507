import { spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, onTestFinished, test } from "vitest";
import { cliPath } from "../support/cli.js";
import { expectSameResults, floats, python, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";
import { boxOf, useEditor } from "./editor.js";
import { blocks, BRANCHES, classifier, FORK, forkInput } from "./models.js";

const openEditor = useEditor();

test("a large graph comes in groups that open in place, and search reaches into them", async () => {
  const editor = await openEditor();
  await editor.open(blocks(18));
  const closed = await boxOf(editor.card("group block.1"));
  await editor.page.mouse.dblclick(...(await editor.pointOn("group block.1")));
  await editor.card("Tanh /net/block.1/Tanh").waitFor();
  expect((await boxOf(editor.card("group block.1"))).y).toBeCloseTo(closed.y, -1);

  await editor.find("block.17 tanh");
  await editor.page.locator("[aria-label='Tanh /net/block.17/Tanh'][aria-selected=true]").waitFor();
  await editor.page.getByRole("tree").press("ArrowDown");
  await editor.page.locator("[aria-label='Add /net/block.17/Add_1'][aria-selected=true]").waitFor();
  await editor.page.getByRole("img", { name: "Minimap" }).click({ position: { x: 56, y: 8 } });
  await editor.card("input mask").waitFor();
});

test("branches and functions can be entered and left", async () => {
  const editor = await openEditor();
  await editor.open(BRANCHES);
  await editor.page.mouse.click(...(await editor.pointOn("If choose", 64)));
  await editor.card("Neg flip").waitFor();
  await editor.card("source x").waitFor();
  await editor.button("Main graph").click();
  await editor.clickCard("Twice call");
  await editor.page.keyboard.press("Enter");
  await editor.card("Add sum").waitFor();
});

test("tables filter, sort, copy and link, and hold only the rows in view", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open(blocks(300));
  await editor.showTab("Tables");
  await editor.button("gain0").waitFor();
  expect(await page.getByRole("row").count()).toBeLessThan(50);
  await page.getByLabel("Filter rows").fill("gain29");
  await editor.button("Name").click();
  await editor.button("Name ↑").click();
  await editor.button("Copy as Markdown").click();
  await page.getByText("Copied").waitFor();
  const lines = (await page.evaluate(() => navigator.clipboard.readText())).trim().split("\n");
  expect(lines).toHaveLength(2 + 11);
  expect(lines[2]).toBe("| gain299 | float32 | scalar | 1 | 299.5 | 4 B |");
  expect(lines.at(-1)).toContain("| gain29 |");
  await editor.button("gain299").click();
  await editor.card("Mul /net/block.299/Mul").waitFor();
});

test("a constant shows its statistics, the overview its costs, and the theme switches", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open("g (float[5,2] x) => (float[5,2] y) <float[2,2] w = {-4, 0, 2, 6}> { [dense] y = MatMul(x, w) }");
  await page.mouse.click(...(await editor.pointOn("MatMul dense", 44)));
  await page.getByText("-4 to 6").waitFor();
  expect(await page.getByRole("textbox", { name: "Values" }).inputValue()).toBe("[[-4, 0],\n [2, 6]]");
  expect(await page.getByRole("img", { name: "Histogram" }).locator("rect:not([height='0'])").count()).toBe(4);
  const opacities = await page.getByRole("img", { name: "Heat map" }).evaluate((canvas: HTMLCanvasElement) => {
    const { data } = canvas.getContext("2d")!.getImageData(0, 0, 2, 2);
    return [data[7], data[15]];
  });
  expect(opacities).toEqual([0, 255]);

  await editor.showTab("Overview");
  expect(await page.getByRole("figure", { name: "Multiply-accumulates by operator" }).textContent()).toMatch(
    /MatMul20$/,
  );
  await editor.button("Switch theme").click();
  await page.reload();
  await page.locator("html[data-theme=dark]").waitFor();
});

test("names that hold HTML stay text, and the policy forbids injected scripts", async () => {
  const editor = await openEditor();
  const name = "<img src=x onerror=alert(1)>";
  await editor.open(`g (float[4] "${name}") => (float[4] y) { ["</title>${name}"] y = Relu("${name}") }`);
  await editor.button(name).waitFor();
  await editor.showTab("Tables");
  await editor.showTab("Nodes");
  await editor.button(`</title>${name}`).waitFor();
  expect(await editor.page.locator("img[src=x]").count()).toBe(0);
  const svg = new TextDecoder().decode((await editor.downloadAs("SVG")).bytes);
  const parsed = await editor.page.evaluate((text) => {
    const picture = new DOMParser().parseFromString(text, "image/svg+xml");
    return [picture.querySelectorAll("img, parsererror").length, picture.querySelector(".node title")?.textContent];
  }, svg);
  expect(parsed).toEqual([0, `</title>${name}`]);
  const policy = await editor.page.locator("meta[http-equiv=Content-Security-Policy]").getAttribute("content");
  expect(policy).toMatch(/^default-src 'none';/);
  expect(policy).not.toMatch(/'unsafe-/);
});

test("it warns before edits are lost, and works offline after one visit", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open(classifier());
  await editor.type("Axis 0 of x", "N");
  await editor.edited(1);
  await page.waitForFunction(() => navigator.serviceWorker.controller !== null);
  await page.context().setOffline(true);
  const warnings: string[] = [];
  page.on("dialog", (dialog) => {
    warnings.push(dialog.type());
    void (dialog.type() === "confirm" ? dialog.dismiss() : dialog.accept());
  });
  await editor.button("Close model.onnx").click();
  await page.reload();
  expect(warnings).toEqual(["confirm", "beforeunload"]);
  await editor.button("Try an example").click();
  await editor.card("input image").waitFor();

  editor.expectFault("ERR_");
  await editor.button("Run").click();
  await editor.button("Run the model").click();
  const message = await page.getByRole("alert").textContent();
  expect(message).toMatch(/Cannot load ONNX Runtime.*Check the connection/);
  expect(message).not.toMatch(/died|crash/);
  await page.context().setOffline(false);
  await editor.button("Run the model").click();
  await page.getByRole("figure", { name: "Top classes" }).waitFor();
});

test("when the file changes on disk, the page says so and replays the edits on the new one", async () => {
  const editor = await openEditor();
  const wide = (seed: number) =>
    `g (float[1,32] x) => (float[1,32] y) <${weight("w", [32, 32], seed)}> { y = MatMul(x, w) }`;
  await editor.open(wide(1));
  await editor.type("Axis 0 of x", "N");
  await editor.edited(1);
  const newer = await modelFrom(wide(2));
  const path = editor.file("model.onnx", await newer.toBytes());
  await editor.button("Download").click();
  await editor.button("Choose again").waitFor();
  await editor.drop([path]);
  await editor.page.getByText("Replayed 1 edit.").waitFor();
  await newer.setDim({ axis: 0, dim: "N" });
  const x = { x: floats([2, 32]) };
  expectSameResults(await runInOrt((await editor.download()).bytes, x), await runInOrt(newer, x));
});

test("work that hangs can be cancelled, and a dead worker is replaced, with the edits kept", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open(FORK);
  await editor.clickCard("Neg neg");
  await page.keyboard.press("b");
  await editor.edited(1);
  await page.getByRole("heading", { name: "model.onnx" }).waitFor();
  await page.workers()[0]!.evaluate("self.onmessage = null");
  await editor.button("Simplify").click();
  await page.getByRole("progressbar").waitFor();
  await editor.button("Cancel").click();
  await page.getByText("cancelled").first().waitFor();
  const expected = { y: floats([4], [2, 1, 2, 6]) };
  expectSameResults(await runInOrt((await editor.download()).bytes, forkInput), expected);

  await page.getByText("The worker was restarted").waitFor({ state: "detached" });
  editor.expectFault("out of memory");
  await page.workers().at(-1)!.evaluate("self.onmessage = () => { throw new Error('out of memory'); }");
  await editor.button("Clean").click();
  await page.getByRole("alert").getByText("worker died").waitFor();
  expectSameResults(await runInOrt((await editor.download()).bytes, forkInput), expected);
});

test("`onnxsmith edit` opens the model with its data, and serves nothing else", async () => {
  const folder = temporaryFolder();
  const model = await modelFrom(`g (float[1,32] x) => (float[1,32] y) <${weight("w", [32, 32])}> { y = MatMul(x, w) }`);
  await model.save(join(folder, "a <b>.onnx"), { dataFile: "weights.bin" });
  await model.save(join(folder, "neighbour.onnx"));
  const server = spawn(process.execPath, [cliPath, "edit", "a <b>.onnx", "--port", "0"], { cwd: folder });
  onTestFinished(() => void server.kill());
  const address = String(await once(server.stdout, "data")).trim();
  expect(address).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);

  const editor = await openEditor(address);
  await editor.button("a <b>.onnx").waitFor();
  const x = { x: floats([1, 32]) };
  expectSameResults(await runInOrt((await editor.downloadAs("one file")).bytes, x), await runInOrt(model, x));

  const statusOf = (path: string, headers = {}) =>
    new Promise((resolve) => get(address, { path, headers }, (response) => resolve(response.resume().statusCode)));
  for (const path of ["/neighbour.onnx", "/served/2", "/served/neighbour.onnx", "/../cli.js", "/%2e%2e/cli.js"]) {
    expect(await statusOf(path), path).toBe(404);
  }
  expect(await statusOf("/served/0")).toBe(200);
  expect(await statusOf("/served/0", { host: "elsewhere.test" })).toBe(403);
});

test("`onnxsmith edit` reads only the ranges of a large model that it needs, and notices when it changes", async () => {
  const folder = temporaryFolder();
  const write = (number: number) =>
    python(
      `from onnx import helper as h, numpy_helper as n
w = np.arange(3000 * 3000, dtype=np.float32).reshape(3000, 3000) % 7 + ${number}
io = [h.make_tensor_value_info(name, 1, [1, 3000]) for name in "xy"]
graph = h.make_graph([h.make_node("MatMul", ["x", "w"], ["y"], "dense")], "g", io[:1], io[1:], [n.from_array(w, "w")])
onnx.save(h.make_model(graph, ir_version=9, opset_imports=[h.make_opsetid("", 18)]), "large.onnx")`,
      { cwd: folder },
    );
  write(0);
  const server = spawn(process.execPath, [cliPath, "edit", "large.onnx", "--port", "0"], { cwd: folder });
  onTestFinished(() => void server.kill());
  const editor = await openEditor(String(await once(server.stdout, "data")).trim());
  let sent = 0;
  editor.page.context().on("response", (response) => {
    if (response.url().includes("/served/")) sent += Number(response.headers()["content-length"]);
  });
  await editor.page.reload();
  await editor.type("Axis 0 of x", "N");
  await editor.edited(1);
  expect(sent).toBeGreaterThan(0);
  expect(sent).toBeLessThan(4 << 20);

  const expected = closeAfterTest(await openModel(join(folder, "large.onnx")));
  await expected.setDim({ axis: 0, dim: "N" });
  expect(Buffer.compare((await editor.download()).bytes, await expected.toBytes())).toBe(0);
  await editor.button("Compare").click();
  await editor.page.getByRole("region", { name: "Interface and metadata" }).waitFor();
  expect(await editor.page.getByRole("region", { name: "Weights" }).count()).toBe(0);

  write(1);
  editor.expectFault("409");
  await editor.button("Download").click();
  await editor.button("Choose again").waitFor();
});
