// Finding operations and nodes, and reading a model at a glance.
import { decode } from "fast-png";
import { expect, test } from "vitest";
import { expectSameResults, floats, runInOrt } from "../support/judges.js";
import { weight } from "../support/models.js";
import { boxOf, useEditor } from "./editor.js";
import { BRANCHES, FORK, forkInput, namelessBlocks } from "./models.js";

const openEditor = useEditor();

test("the palette knows what people type, and a form takes a shape however it is written", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await editor.open("g (float[1,3,8,8] x) => (float[1,3,8,8] y) { y = Relu(x) }");
  await page.keyboard.press("Control+k");
  const wanted = {
    fp16: "Convert to float16",
    half: "Convert to float16",
    batch: "Change the batch size or another dimension",
    dynamic: "Change the batch size or another dimension",
    resize: "Change the shapes of inputs",
    prune: "Remove what is unused",
    cut: "Extract a part",
    optimize: "Simplify",
  };
  for (const [typed, title] of Object.entries(wanted)) {
    await page.locator(".picker-query input").fill(typed);
    expect((await page.getByRole("option").locator("b").allTextContents()).slice(0, 3), typed).toContain(title);
  }
  await page.keyboard.press("Escape");
  for (const [index, typed] of ["1,3,224,224", "1x3x225x225", "[1, 3, 226, 226]"].entries()) {
    await page.keyboard.press("Control+k");
    await editor.pick("resize");
    await editor.type("x", typed);
    await editor.edited(index + 1);
    await expect.poll(() => page.getByLabel("Axis 3 of y").inputValue(), editor.patience).toBe(String(224 + index));
  }
});

test("the first view shows a whole model in blocks, and so do its SVG and PNG, with their labels", async () => {
  const editor = await openEditor();
  await editor.open(namelessBlocks(12));
  const surface = await boxOf(editor.page.getByRole("tree"));
  for (const name of ["input x0", "group Block 1", "group Block 12", "output x12"]) {
    const { y, height } = await boxOf(editor.card(name));
    expect(y > surface.y && y + height < surface.y + surface.height, name).toBe(true);
  }
  const textsOf = async (format: string) =>
    [...new TextDecoder().decode((await editor.downloadAs(format)).bytes).matchAll(/>([^<]+)<\/text>/g)].map(
      ([, text]) => text,
    );
  const grouped = await textsOf("SVG");
  expect(grouped).toEqual(expect.arrayContaining(["12 similar blocks", "Block 7", "5 nodes", "?×4"]));
  expect(grouped.join()).not.toContain("unk__");
  expect((await textsOf("SVG of every node")).filter((text) => text === "Tanh")).toHaveLength(12);

  // Nothing but text is this dark.
  const { data, channels } = decode((await editor.downloadAs("PNG")).bytes);
  expect(data.filter((level, at) => at % channels === 2 && level < 70).length).toBeGreaterThan(2000);
});

test("search steps through its matches in branches and functions", async () => {
  const editor = await openEditor();
  await editor.open(BRANCHES.replace(/\[(choose|flip|sum)\]/g, "[wanted_$1]"));
  const selected = (name: string) => editor.page.locator(`[aria-label='${name}'][aria-selected=true]`).waitFor();
  await editor.find("wanted");
  await selected("If wanted_choose");
  await editor.page.keyboard.press("n");
  await selected("Neg wanted_flip");
  await editor.button("Next match").click();
  await selected("Add wanted_sum");
  await editor.page.getByRole("search").getByText("3 of 3").waitFor();
  await editor.page.keyboard.press("Shift+F3");
  await selected("Neg wanted_flip");
  await editor.page.keyboard.press("u");
  await editor.card("Twice call").waitFor();
});

test("the keyboard alone selects an edge, rewires, renames, extracts a region and downloads", async () => {
  const editor = await openEditor();
  const { page } = editor;
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await editor.open(FORK);
  await press("ArrowDown");
  await page.locator("[aria-label='input x'][aria-selected=true]").waitFor();
  await editor.find("neg");
  await page.locator("[aria-label='Neg neg'][aria-selected=true]").waitFor();
  await press("Space");
  await page.getByRole("heading", { name: "Value", exact: true }).waitFor();
  await press("c");
  await editor.pick("relu");
  await editor.edited(1);
  await press("i", "Control+a", "m", "Enter");
  await editor.edited(2);
  await page.getByRole("heading", { name: "Value", exact: true }).waitFor();
  await press("ArrowUp", "Shift+ArrowUp");
  await page.getByRole("heading", { name: "2 nodes" }).waitFor();
  await press("e");
  await editor.edited(3);
  const { bytes } = await editor.download(() => press("Control+s"));
  expectSameResults(await runInOrt(bytes, forkInput), { m: floats([4], [-2, -1, -1, -3]) });
});

test("at 900 pixels with six models open, every tab and tool is in reach and no number is cut short", async () => {
  const editor = await openEditor();
  const { page } = editor;
  await page.setViewportSize({ width: 900, height: 700 });
  const text = `g (float[123456,4096,8] x) => (float[123456,4096,8] y) <${weight("w", [8, 8])}> { y = MatMul(x, w) }`;
  for (const number of [1, 2, 3, 4, 5, 6]) await editor.open(text, `a-model-with-a-long-name-${number}.onnx`);
  const covered = await page.locator(".top-bar button:visible, .tool-bar button").evaluateAll((buttons) =>
    buttons
      .filter((button) => {
        const { x, y, width, height } = button.getBoundingClientRect();
        return (
          width < 16 ||
          ![3, width - 3].every((across) => button.contains(document.elementFromPoint(x + across, y + height / 2)))
        );
      })
      .map(({ outerHTML }) => outerHTML),
  );
  expect(covered).toEqual([]);
  await editor.showTab("Tables");
  for (const table of ["Inputs", "Initializers", "Nodes", "Operators"]) {
    await editor.showTab(table);
    await page
      .getByRole("table", { name: table })
      .getByRole("cell")
      .getByText(table === "Initializers" ? "…" : /\d/)
      .first()
      .waitFor();
    const cut = await page
      .locator("[role=cell], .editable")
      .evaluateAll((cells) =>
        cells.filter((cell) => cell.scrollWidth > cell.clientWidth).map(({ outerHTML }) => outerHTML),
      );
    expect(cut, table).toEqual([]);
  }
});
