import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliPath } from "../support/cli.js";
import { expectSameResults, floats, ort, python, runInOrt } from "../support/judges.js";
import { boxOf, useEditor, type Editor } from "./editor.js";
import { BRANCHES, classifier, FORK, forkInput, images } from "./models.js";

const openEditor = useEditor();

async function expectResults(editor: Editor, expected: Record<string, number[]>, feeds = {}): Promise<void> {
  const results = await runInOrt((await editor.download()).bytes, { ...forkInput, ...feeds });
  expect(Object.keys(results).sort()).toEqual(Object.keys(expected).sort());
  expectSameResults(
    results,
    Object.fromEntries(Object.entries(expected).map(([name, row]) => [name, floats([4], row)])),
  );
}

test("a node is bypassed or deleted, and an edge becomes an output", async () => {
  const editor = await openEditor();
  await editor.open(FORK);
  const places = () => Promise.all(["input x", "Abs abs"].map((name) => boxOf(editor.card(name))));
  const before = await places();
  await editor.clickCard("Neg neg");
  await editor.page.keyboard.press("b");
  await editor.edited(1);
  for (const [index, { x, y }] of (await places()).entries()) {
    expect(Math.hypot(x - before[index]!.x, y - before[index]!.y)).toBeLessThan(1);
  }
  await editor.clickEdgeUnder("Abs abs");
  await editor.button("Make output").click();
  await editor.edited(2);
  await expectResults(editor, { y: [2, 1, 2, 6], size: [2, 1, 1, 3] });

  await editor.clickCard("Relu relu");
  await editor.page.keyboard.press("Delete");
  await editor.edited(3);
  await expectResults(editor, { y: [3, 2, 2, 4], size: [2, 1, 1, 3] }, { positive: floats([4], [1, 1, 1, 1]) });
});

test("dragging from a node's dot reconnects, and a cycle is refused", async () => {
  const editor = await openEditor();
  await editor.open(FORK);
  await editor.drag(await editor.pointOn("Add add", -1), await editor.pointOn("Abs abs"));
  await editor.page.getByRole("alert").getByText("cycle").waitFor();
  await editor.button("Dismiss").click();
  await editor.drag(await editor.pointOn("Neg neg", -1), await editor.pointOn("Relu relu"));
  await editor.edited(1);
  await expectResults(editor, { y: [-2, -1, -1, -3] });
  await editor.drag(await editor.pointOn("input x", -1), await editor.pointOn("Add add"));
  await editor.pick("B");
  await editor.edited(2);
  await expectResults(editor, { y: [-4, -2, 0, 0] });
});

test("a node is added from its schema's form, and its attribute and names are edited", async () => {
  const editor = await openEditor();
  await editor.open(FORK);
  await editor.clickCard("Neg neg");
  await editor.page.keyboard.press("a");
  await editor.pick("leaky");
  await editor.type("alpha", "0.5");
  await editor.edited(1);
  await expectResults(editor, { y: [-1, -0.5, 0.5, 1.5] });
  await editor.type("Attribute alpha", "2");
  await editor.edited(2);
  await editor.type("Node name", "leak");
  await editor.card("LeakyRelu leak").waitFor();
  await editor.clickCard("output y");
  await editor.type("Value name", "result");
  await editor.edited(4);
  await expectResults(editor, { result: [-4, -2, -1, -3] });
});

test("leaving a field commits it, but a half-typed one does not reach a model that is opened meanwhile", async () => {
  const editor = await openEditor();
  await editor.open(classifier());
  await editor.page.getByLabel("Axis 0 of x").fill("N");
  await editor.page.keyboard.press("Tab");
  await editor.edited(1);
  await editor.page.getByLabel("Axis 0 of x").fill("7");
  const bytes = await editor.open(classifier(), "second.onnx");
  expect((await editor.download()).bytes).toEqual(bytes);
});

test("a selected region is extracted", async () => {
  const editor = await openEditor();
  await editor.open(FORK);
  const first = await boxOf(editor.card("Abs abs"));
  await editor.page.keyboard.down("Shift");
  await editor.drag([first.x - 8, first.y - 8], await editor.pointOn("Neg neg"));
  await editor.page.keyboard.up("Shift");
  await editor.button("Extract").click();
  await editor.edited(1);
  await expectResults(editor, { negated: [-2, -1, -1, -3] });
});

test("a node inside a branch is edited", async () => {
  const editor = await openEditor();
  await editor.open(BRANCHES);
  await editor.find("squash");
  await editor.page.getByRole("navigation").getByText("then_branch").waitFor();
  await editor.type("Attribute alpha", "3");
  await editor.edited(1);
  await expectResults(editor, { y: [-12, -6, 2, 6] }, { flag: new ort.Tensor("bool", [true], []) });
});

test("the palette's forms run any operation, and show a refusal in place", async () => {
  const editor = await openEditor();
  await editor.open(FORK);
  await editor.page.keyboard.press("Control+k");
  await editor.pick("rename value");
  await editor.page.getByLabel("From", { exact: true }).fill("y");
  await editor.type("To", "size");
  await editor.page.getByRole("dialog").getByRole("alert").getByText("size").waitFor();
  await editor.type("To", "sum");
  await editor.edited(1);
  await expectResults(editor, { sum: [-2, -1, 0, 0] });
});

test("a .npy dropped on a constant replaces it, and the edits repeat as a recipe, a script and a command", async () => {
  const editor = await openEditor();
  const name = "it's $model.onnx";
  await editor.open(classifier(), name);
  python("np.save('ones.npy', np.ones((8, 3), np.float32))", { cwd: editor.folder });
  await editor.drop([join(editor.folder, "ones.npy")], await editor.pointOn("MatMul dense", 40));
  await editor.edited(1);
  await editor.find("scale");
  await editor.page.getByRole("textbox", { name: "Values" }).fill("1e-1");
  await editor.button("Apply").click();
  await editor.edited(2);
  const { bytes } = await editor.download();
  const [first, ...rest] = (await runInOrt(bytes, images())).y?.data as Float32Array;
  expect(rest).toEqual([first, first]);

  await editor.showTab("History");
  await editor.button("Export the edits").click();
  const exported = async (form: string) => {
    await editor.showTab(form);
    const file = await editor.download(() => editor.page.getByRole("dialog").getByText("Download").click());
    return new TextDecoder().decode(file.bytes);
  };
  const run = (program: string, ...args: string[]) => {
    editor.file("it's $model-edited.onnx", "");
    execFileSync(program, args, { cwd: editor.folder, stdio: "pipe" });
    return new Uint8Array(readFileSync(join(editor.folder, "it's $model-edited.onnx")));
  };
  const script = (await exported("Node script")).replace('"onnxsmith"', JSON.stringify(join(cliPath, "../node.js")));
  expect(run(process.execPath, editor.file("edit.mjs", script))).toEqual(bytes);
  expect(run("sh", "-c", `onnxsmith() { node '${cliPath}' "$@"; }\n${await exported("Command line")}`)).toEqual(bytes);

  const recipe = editor.file("recipe.json", await exported("Recipe"));
  await editor.page.keyboard.press("Escape");
  await editor.drop([join(editor.folder, name)]);
  await editor.edited(0);
  await editor.drop([recipe, join(editor.folder, "ones.npy")]);
  await editor.edited(2);
  expect((await editor.download()).bytes).toEqual(bytes);
});

test("a problem is repaired with one click", async () => {
  const editor = await openEditor();
  await editor.open("unsorted (float[4] x) => (float[4] y) { y = Neg(h) h = Abs(x) }");
  await editor.showTab("Problems");
  await editor.button("Repair: sort nodes").click();
  await editor.page.getByText("No problems found.").waitFor();
  const code = "onnx.checker.check_model(sys.stdin.buffer.read()); print('valid')";
  expect(python(code, { input: (await editor.download()).bytes }).trim()).toBe("valid");
});

test("Verify passes a harmless edit and names the first difference of another, which Compare lists", async () => {
  const editor = await openEditor();
  await editor.open(classifier());
  await editor.type("Axis 0 of x", "N");
  await editor.edited(1);
  await editor.button("Verify").click();
  await editor.button("Run both").click();
  await editor.page.getByText("The results agree").waitFor();

  await editor.clickCard("Relu relu");
  await editor.page.keyboard.press("b");
  await editor.page.getByText("The results agree").waitFor({ state: "detached" });
  await editor.button("Run both").click();
  await editor.page.getByText("The results differ").waitFor();
  expect(await editor.page.locator("dt:text('First difference') + dd").textContent()).toBe("flat");

  await editor.button("Compare").click();
  const removed = editor.page
    .getByRole("region", { name: "Nodes" })
    .getByRole("listitem")
    .filter({ hasText: "removed" });
  expect(await removed.textContent()).toContain("Relu relu");
  await editor.button("Relu relu").click();
  const cardsIn = (name: string) =>
    editor.page.getByRole("tree", { name }).getByRole("treeitem", { name: "Relu relu" });
  await cardsIn("Before the edits").waitFor();
  await editor.drawn();
  expect(await cardsIn("Graph").count()).toBe(0);
  await editor.button("Close compare").click();
  await editor.page.getByRole("tree", { name: "Before the edits" }).waitFor({ state: "detached" });
});

test("a Verify that hangs can be cancelled, and the next one runs", async () => {
  const editor = await openEditor();
  await editor.open(`endless (float[4] x) => (float[4] y) <int64 trips = {${2n ** 62n}}, bool go = {1}> {
    [spin] y = Loop(trips, go, x) <body = step (int64 i, bool c, float[4] a) => (bool d, float[4] b) {
      d = Identity(c) b = Neg(a) }>
  }`);
  await editor.button("Verify").click();
  await editor.button("Run both").click();
  await editor.page.getByRole("progressbar").waitFor();
  await editor.button("Cancel").click();
  await editor.page.getByText("Verifying: cancelled").waitFor();
  await editor.button("Close verify").click();
  await editor.open(FORK, "fork.onnx");
  await editor.button("Verify").click();
  await editor.button("Run both").click();
  await editor.page.getByText("The results agree").waitFor();
});

test("branches keep their sides when one of them becomes the longest", async () => {
  const editor = await openEditor();
  await editor.open(FORK);
  const isAbsLeft = async () => (await boxOf(editor.card("Abs abs"))).x < (await boxOf(editor.card("Relu relu"))).x;
  const before = await isAbsLeft();
  for (const steps of [1, 2]) {
    await editor.clickCard("Relu relu");
    await editor.page.keyboard.press("a");
    await editor.pick("leaky");
    await editor.type("alpha", "0.5");
    await editor.edited(steps);
    expect(await isAbsLeft()).toBe(before);
  }
});
