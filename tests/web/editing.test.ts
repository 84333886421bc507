import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliPath } from "../support/cli.js";
import { expectSameResults, floats, ort, python, runInOrt } from "../support/judges.js";
import { weight } from "../support/models.js";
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

test("leaving a field commits it, and typed text does not reach a model that is opened meanwhile", async () => {
  const editor = await openEditor();
  await editor.open(classifier());
  await editor.page.getByLabel("Axis 0 of x").fill("N");
  await editor.page.keyboard.press("Tab");
  await editor.edited(1);
  await editor.page.getByLabel("Axis 0 of x").fill("7");
  const bytes = await editor.open(classifier(), "second.onnx");
  expect((await editor.download()).bytes).toEqual(bytes);
  await editor.button("model.onnx •").click();
  await editor.edited(2);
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
  await editor.page.getByLabel("Present name").fill("y");
  await editor.type("New name", "size");
  await editor.page.getByRole("dialog").getByRole("alert").getByText("size").waitFor();
  await editor.type("New name", "sum");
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
  await editor.type("Values", "1e-1");
  await editor.edited(2);
  const { bytes } = await editor.download();
  const [first, ...rest] = (await runInOrt(bytes, images())).y?.data as Float32Array;
  expect(rest).toEqual([first, first]);

  await editor.showTab("History");
  await editor.button("Export the edits").click();
  const exported = async (form: string) => {
    await editor.showTab(form);
    const files = await editor.downloadZip(() => editor.page.locator("dialog .primary").click());
    return new TextDecoder().decode(Object.values(files)[0]);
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
  await editor.button("Clean").click();
  await editor.edited(1);
  await editor.button("Verify").click();
  await editor.button("Run both").click();
  await editor.page.getByRole("progressbar").waitFor();
  await editor.button("Cancel").click();
  await editor.page.getByText("Verifying: cancelled").waitFor();
  await editor.button("Close verify").click();
  await editor.open(FORK, "fork.onnx");
  await editor.button("Clean").click();
  await editor.edited(1);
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

test("an output that nothing reads is dragged onto a constant's row", async () => {
  const editor = await openEditor();
  await editor.open(
    `g (float[4] x) => (float[4] y) <float[1] one = {1}> { [spare] unread = Abs(x) [shift] y = Add(x, one) }`,
  );
  await editor.drag(await editor.pointOn("Abs spare", -1), await editor.pointOn("Add shift", 44));
  await editor.edited(1);
  await expectResults(editor, { y: [0, 0, 2, 6] });
});

test("a node with a number for an operand is inserted on the branch of a fork that was clicked", async () => {
  const editor = await openEditor();
  await editor.open(FORK);
  const { x, y, width } = await boxOf(editor.card("Abs abs"));
  await editor.page.mouse.click(x + width / 2, y - 4);
  await editor.page.keyboard.press("a");
  await editor.pick("mul");
  await editor.page.getByLabel("Input B").fill("10");
  await editor.page.keyboard.press("Enter");
  await editor.edited(1);
  await expectResults(editor, { y: [-20, -10, -9, -27] });
});

test("one cell of a large constant is found and changed", async () => {
  const editor = await openEditor();
  const before = await editor.open(
    `g (float[40,40] x) => (float[40,40] y) <${weight("table", [40, 40])}> { y = Add(x, table) }`,
  );
  await editor.find("table");
  await editor.page.getByLabel("Go to element").fill("[31, 7]");
  await editor.type("Element 31, 8", "50256");
  await editor.edited(1);
  await editor.page.getByText(/ to 50256$/).waitFor();
  const zeros = { x: floats([40, 40], Array<number>(1600).fill(0)) };
  const expected = ((await runInOrt(before, zeros)).y?.data as Float32Array).with(31 * 40 + 8, 50256);
  expect((await runInOrt((await editor.download()).bytes, zeros)).y?.data).toEqual(expected);
});

test("Extract finds the rank at a cut by a trial run", async () => {
  const editor = await openEditor();
  await editor.open(`g (float[4] x) => (float[N] y) <int64[1] flat = {-1}> {
    [where] places = NonZero(x)
    [squeeze] squeezed = Squeeze(places)
    [cast] numbers = Cast<to = 1>(squeezed)
    [flatten] y = Reshape(numbers, flat)
  }`);
  await editor.clickCard("Cast cast");
  await editor.page.keyboard.press("e");
  await editor.page.getByText("trial run").waitFor();
  const code = "onnx.checker.check_model(sys.stdin.buffer.read(), full_check=True); print('valid')";
  expect(python(code, { input: (await editor.download()).bytes }).trim()).toBe("valid");
});

test("a selection becomes a pattern, which is counted and then replaced in every layer", async () => {
  const editor = await openEditor();
  const { page } = editor;
  const layer = (at: number, slope: number) => `
    [leak${at}] l${at} = LeakyRelu<alpha = ${slope}.0>(x${at}) [scale${at}] s${at} = Mul(l${at}, half) [shift${at}] x${at + 1} = Add(s${at}, b${at})`;
  const biases = [0, 1, 2].map((at) => `float[4] b${at} = {${at}, 0, 0, 0}`).join(", ");
  await editor.open(
    `g (float[4] x0) => (float[4] x3) <float half = {0.5}, ${biases}> { ${layer(0, 2)} ${layer(1, 2)} ${layer(2, 3)} }`,
  );
  await editor.clickCard("LeakyRelu leak0");
  await page.keyboard.press("Shift+ArrowDown");
  await page.keyboard.press("Shift+ArrowDown");
  await page.getByRole("heading", { name: "3 nodes" }).waitFor();
  await editor.button("Replace everywhere…").click();
  await page.getByLabel("Put in its place").fill("p (x, bias) => (y) { y = Sub(x, bias) }");
  await editor.button("Count the matches").click();
  await page.getByText("It matches in 2 places.").waitFor();
  await editor.button("Replace").click();
  await editor.edited(1);
  const results = await runInOrt((await editor.download()).bytes, { x0: forkInput.x });
  expectSameResults(results, { x3: floats([4], [-2.5, -1.5, 0.5, 1.5]) });
});

test("the nodes that a target lacks are listed by cause, shown in the graph, and lowered with a click", async () => {
  const editor = await openEditor();
  await editor.open("g (float[4] x) => (float[4] y) { [abs] size = Abs(x) [flip] y = Neg(size) }");
  await editor.showTab("Problems");
  await editor.button("Check against a target").click();
  await editor.page.getByLabel("Where it will run").selectOption("only a list of operators");
  await editor.choose(editor.button("Choose a list of allowed operators"), editor.file("npu.txt", "Abs\r\nMul\r\n"));
  const causes = editor.page.getByRole("list", { name: "Causes" });
  await causes.getByText("Show").click();
  await editor.page.locator("[aria-label='Neg flip'][aria-selected=true]").waitFor();
  await causes.getByText("Rewrite what a target lacks").click();
  await editor.page.getByRole("treeitem", { name: /^Mul/ }).waitFor();
  await expectResults(editor, { y: [-2, -1, -1, -3] });
});

test("a change of size asks about a number that may follow it, with the node a click away", async () => {
  const editor = await openEditor();
  await editor.open("g (float[1,2,16] x) => (float[1,2,16] y) <float n = {16}> { [average] y = Div(x, n) }");
  await editor.type("Axis 2 of x", "24");
  const questions = editor.page.getByRole("complementary", { name: "Questions" });
  await questions.getByRole("button", { name: "Div average" }).click();
  await editor.page.locator("[aria-label='Div average'][aria-selected=true]").waitFor();
  await questions.getByRole("radio", { name: /^24/ }).check();
  await editor.button("Change the size").click();
  await editor.edited(1);
  const filled = (number: number) => floats([1, 2, 24], Array<number>(48).fill(number));
  const results = await runInOrt((await editor.download()).bytes, { x: filled(48) });
  expectSameResults(results, { y: filled(2) });
});
