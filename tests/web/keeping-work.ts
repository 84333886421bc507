// The tests that run in every browser: the main flow, and each way in which an edit could land wrongly or be lost.
import { join } from "node:path";
import { unzipSync } from "fflate";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { expectSameResults, floats, python, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, weight } from "../support/models.js";
import { useBrowser, type BrowserName, type Visit } from "./any-browser.js";
import { classifier, FORK, forkInput, images } from "./models.js";

/** Its weights stay in the file. */
const wide = (seed = 1) =>
  `wide (float[1,32] x) => (float[1,32] y) <${weight("w", [32, 32], seed)}> { [dense] h = MatMul(x, w) [neg] y = Neg(h) }`;

/** y = x * a * a + b. */
const SCALED = `scaled (float[4] x) => (float[4] y) <float[1] a = {2}, float[1] b = {1}> {
  [first] once = Mul(x, a)
  [second] twice = Mul(once, a)
  [shift] y = Add(twice, b)
}`;

async function expectRow(bytes: Uint8Array, row: number[]): Promise<void> {
  expectSameResults(await runInOrt(bytes, forkInput), { y: floats([4], row) });
}

async function insertNeg(visit: Visit, after: string): Promise<void> {
  await visit.clickCard(after);
  await visit.press("a");
  await visit.pick("neg");
  await visit.click("Add");
}

export function testKeepingWork(browser: BrowserName): void {
  const begin = useBrowser(browser);

  test("a model is edited, split and merged, and still runs", async () => {
    const visit = await begin();
    await visit.open(classifier());
    await visit.type("Axis 0 of x", "N\n");
    await visit.edited(1);
    await visit.click("Tables");
    await visit.type("Values of scale", "-3\n");
    await visit.edited(2);
    await visit.click("Split");
    await visit.clickCard("Relu relu", -14);
    await visit.click("Open parts");
    await visit.pointOn("output activated");
    await visit.click("Merge");
    await visit.click("Merge in series");
    await visit.page.waitForSelector('[title="merged.onnx"][aria-current=true]');
    const reference = await modelFrom(
      classifier("-3.0").replaceAll("float[1,", "float[3,").replace("{1, 8}", "{3, 8}"),
    );
    expectSameResults(await runInOrt((await visit.download()).bytes, images(3)), await runInOrt(reference, images(3)));
  });

  test("an edit and a form that wait for a long job stay with their model when another is shown", async () => {
    const visit = await begin();
    const second = await visit.open(FORK, "second.onnx");
    await visit.open(FORK, "first.onnx");
    await visit.pointOn("Neg neg");
    const release = await visit.holdWork();
    await visit.click("Clean");
    await visit.clickCard("Neg neg");
    await visit.press("b");
    await visit.showModel("second.onnx");
    await release();
    await visit.see("first.onnx: Remove nodes");
    expect((await visit.download()).bytes).toEqual(second);

    await visit.showModel("first.onnx");
    await visit.press("Control+k");
    await visit.pick("prefix names");
    await visit.page.waitForSelector("dialog form");
    await visit.open(FORK, "third.onnx");
    await visit.page.keyboard.type("p_\n");
    await visit.edited(3);
    const { name, bytes } = await visit.download();
    expect(name).toBe("first-edited.onnx");
    expectSameResults(await runInOrt(bytes, { p_x: forkInput.x }), { p_y: floats([4], [2, 1, 2, 6]) });
  });

  test("a download that is saved over the original does not get its edits twice", async () => {
    const visit = await begin();
    await visit.open(wide());
    await insertNeg(visit, "MatMul dense");
    await visit.edited(1);
    const first = await visit.download();
    const path = visit.file("model.onnx", first.bytes);
    await visit.clickCard("input x");
    await visit.type("Value name", "renamed\n");
    await visit.edited(2);
    await visit.click("Download");
    await visit.see("Choose again");
    await visit.drop([path]);
    await visit.see("It is your own download");
    const x = floats([1, 32]);
    expectSameResults(
      await runInOrt((await visit.download()).bytes, { renamed: x }),
      await runInOrt(first.bytes, { x }),
    );
  });

  test("a merged model whose source has changed is neither downloaded nor marked as saved", async () => {
    const visit = await begin();
    await visit.open(wide(), "a.onnx");
    await visit.click("Merge");
    await visit.open(wide(2), "b.onnx");
    await visit.click("Merge in series");
    await visit.page.waitForSelector('[title="merged.onnx"][aria-current=true]');
    await visit.pointOn("input x");
    visit.file("b.onnx", await (await modelFrom(wide(3))).toBytes());
    await visit.click("Download");
    await visit.see("A file that merged.onnx was made from has changed");
    expect(await visit.page.$('[title="merged.onnx"] [title="Not downloaded yet"]')).not.toBeNull();
  });

  test("a .npy goes to the node under the pointer, and stays what it was when the file is overwritten", async () => {
    const visit = await begin();
    await visit.open(SCALED);
    const write = (number: number) => python(`np.save('v.npy', np.float32([${number}]))`, { cwd: visit.folder });
    await visit.clickCard("Add shift", 44);
    await visit.see("Constant");
    write(5);
    await visit.drop([join(visit.folder, "v.npy")], await visit.pointOn("Mul first"));
    await visit.pick("only");
    await visit.edited(1);
    write(100);
    await visit.drop([join(visit.folder, "v.npy")], await visit.pointOn("Add shift"));
    await visit.edited(2);
    write(0);
    const { bytes } = await visit.download();
    await expectRow(bytes, [80, 90, 110, 130]);

    await visit.click("History2");
    await visit.click("Export the edits");
    const files = unzipSync((await visit.download(() => visit.page.locator("dialog .primary").click())).bytes);
    expect(Object.keys(files)).toEqual(["model.recipe.json", "v.npy", "v-2.npy"]);
    for (const [name, content] of Object.entries(files)) visit.file(name, content);
    expect(cli(visit.folder, "apply", "model.onnx", "again.onnx", "--recipe", "model.recipe.json").status).toBe(0);
    expect(await closeAfterTest(await openModel(join(visit.folder, "again.onnx"))).toBytes()).toEqual(bytes);
  });

  test("typed text is applied by Enter and by Ctrl+S, is undone before the model is, and keeps its line breaks", async () => {
    const visit = await begin();
    await visit.open(SCALED);
    await visit.type("Description", "one");
    await visit.press("Shift+Enter");
    await visit.page.keyboard.type("two\n");
    await visit.edited(1);
    await visit.clickCard("Add shift", 44);
    await visit.type("Values", "10\n");
    await visit.edited(2);
    await visit.press("Control+z");
    await visit.edited(1);
    await expect.poll(() => visit.textOf("Values"), { timeout: 30_000 }).toBe("[1]");
    await visit.page.keyboard.type("7");
    await visit.press("Control+z");
    expect(await visit.textOf("Values")).toBe("[1]");

    await visit.type("Values", "nonsense");
    await visit.press("Control+s");
    await visit.see("Nothing was downloaded");
    await visit.type("Values", "20");
    const { bytes } = await visit.download(() => visit.press("Control+s"));
    await expectRow(bytes, [12, 16, 24, 32]);
    expect((await closeAfterTest(await openModel(bytes)).info()).docString).toBe("one\ntwo");
  });

  test("a double click or a second Enter applies once, and an edit that changes nothing keeps Redo", async () => {
    const visit = await begin();
    await visit.open(FORK);
    await visit.click("Clean", 2);
    await visit.edited(1);
    await visit.clickCard("Relu relu");
    await visit.press("a");
    await visit.pick("neg");
    await visit.see("Its result goes to");
    await visit.page.evaluate(() => {
      const form = document.querySelector<HTMLFormElement>("dialog form");
      form?.requestSubmit();
      form?.requestSubmit();
    });
    await visit.edited(2);
    await visit.pointOn("Neg Neg");
    await visit.press("Control+z");
    await visit.edited(1);
    for (const button of ["Simplify", "Clean"]) {
      await visit.click(button);
      await visit.see(`${button}\n\nThere was nothing to change.`);
    }
    await visit.press("Control+y");
    await visit.edited(2);
    await expectRow((await visit.download()).bytes, [-2, -1, -2, -6]);
  });

  test("a rename that ends with a click elsewhere leaves the new selection, and a node needs all its inputs", async () => {
    const visit = await begin();
    await visit.open(FORK);
    await visit.clickCard("Abs abs", -14);
    await visit.type("Value name", "magnitude");
    await visit.clickCard("Relu relu");
    await visit.edited(1);
    await visit.page.waitForSelector('[role=tree][aria-busy=false] [aria-label="Relu relu"][aria-selected=true]');
    await visit.press("a");
    await visit.pick("mul");
    await visit.click("Add");
    await visit.page.waitForSelector("dialog input:invalid:focus");
    await visit.page.keyboard.type("size\n");
    await visit.page.waitForSelector("dialog [role=alert]:not(:empty)");
    await visit.press("Control+a");
    await visit.page.keyboard.type("magnitude\n");
    await visit.edited(2);
    await expectRow((await visit.download()).bytes, [-2, -1, 0, 6]);
  });

  test("edits outlast a page that is lost, with the files that they read", async () => {
    const visit = await begin();
    await visit.open(SCALED);
    python("np.save('v.npy', np.float32([100]))", { cwd: visit.folder });
    await visit.drop([join(visit.folder, "v.npy")], await visit.pointOn("Add shift"));
    await visit.edited(1);
    await insertNeg(visit, "Mul first");
    await visit.edited(2);
    const before = await visit.download();
    visit.file("v.npy", "");

    await visit.begin();
    await visit.see("has 2 edits from");
    await visit.drop([join(visit.folder, "model.onnx")]);
    await visit.click("Replay");
    await visit.edited(2);
    expect((await visit.download()).bytes).toEqual(before.bytes);
  });
}
