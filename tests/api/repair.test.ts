import { type Model, openModel, type Problem } from "onnxsmith";
import { expect, test } from "vitest";
import { expectSameResults, floats, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom } from "../support/models.js";
import { expectRefusal, flag, numbers, opTypes, runnerWithChecker, withIf } from "../support/surgery.js";

const run = runnerWithChecker();
const feeds = { x: floats([2, 4]), flag: flag(true) };
const graph = (result: string, body: string, constants = "") =>
  `g (float[2,4] x) => (${result} y) ${constants && `<${constants}>`} { ${body} }`;
const codes = (problems: Problem[]) => problems.map(({ code }) => code);
const take = (model: Model, problem: Problem | undefined, label: string) =>
  model.apply({ version: 1, steps: [problem!.choices!.find((choice) => choice.label.includes(label))!.step] });

async function edited(text: string, edit: (json: Record<string, never>) => void): Promise<Model> {
  let json = "";
  const write = (bytes: Uint8Array) => (json += Buffer.from(bytes).toString());
  await (await modelFrom(text)).query("writeText", { format: "json" }, { write });
  const parsed = JSON.parse(json) as Record<string, never>;
  edit(parsed);
  return closeAfterTest(await openModel(Buffer.from(JSON.stringify(parsed))));
}

test.each([
  [10, 17, graph("float[2,4]", "y = Clip<min = 0.0, max = 0.5>(x)")],
  [10, 13, graph("float[2,4]", "y = Clip<max = 0.5>(x)")],
  [10, 13, graph("float[2,4]", "h = Cast<to = 10>(x) c = Clip<min = 0.1>(h) y = Cast<to = 1>(c)")],
  [11, 17, graph("float[2,1,4]", "y = Unsqueeze<axes = [1]>(x)")],
  [11, 18, graph("float[2,1]", "a, y = Split<axis = 1, split = [3, 1]>(x)")],
  [13, 18, graph("float[2,2]", "a, y = Split<axis = 1>(x)")],
  [17, 18, graph("float[2]", "y = ReduceMean<axes = [1], keepdims = 0>(x)")],
  [9, 13, graph("float[2,2]", "y = Slice<starts = [1], ends = [3], axes = [1]>(x)")],
  [9, 13, graph("float[2,2]", "y, i = TopK<k = 2>(x)")],
  [10, 13, graph("float[2,6]", "y = Pad<pads = [0, 1, 0, 1], value = 3.0>(x)")],
  [10, 13, graph("float[2,4]", "y = Dropout<ratio = 0.3>(x)")],
  [10, 13, graph("float[2,8]", "y = Resize(x, s)", "float[2] s = {1, 2}")],
  [9, 13, graph("float[2,8]", "y = Upsample(x, s)", "float[2] s = {1, 2}")],
  [13, 11, graph("float[2,1,4]", "y = Unsqueeze(x, a)", "int64[1] a = {1}")],
  [13, 10, graph("float[2,4]", 'y = Clip(x, "", top)', "float top = {0.25}")],
  [18, 17, graph("float[2,1]", "y = ReduceMax<noop_with_empty_axes = 0>(x, a)", "int64[1] a = {1}")],
  [18, 17, graph("float[2,2]", "a, y = Split<axis = 1, num_outputs = 2>(x)")],
  [14, 13, graph("float[8]", "y = Reshape<allowzero = 0>(x, s)", "int64[1] s = {8}")],
  [20, 17, graph("float[2,4]", 'a = Gelu(x) y = Gelu<approximate = "tanh">(a)')],
])("a model of opset %i that says %i computes what it did: %s", async (written, claimed, text) => {
  const model = await modelFrom(text, { opset: claimed });
  expect((await model.check()).ok).toBe(false);
  const { remaining } = await model.repair();
  expect(remaining).toEqual([]);
  expectSameResults(await run(model, feeds), await runInOrt(await modelFrom(text, { opset: written }), feeds));
});

test("a Softmax that may have changed its meaning with the opset is named", async () => {
  const body = "u = Unsqueeze<axes = [0]>(x) [safe] s = Softmax<axis = 2>(u) [doubtful] y = Softmax(s)";
  const { warnings } = await (await modelFrom(graph("float[1,2,4]", body), { opset: 13 })).repair();
  expect(warnings).toEqual([expect.stringContaining("'doubtful'")]);
});

test("many problems are repaired in one step, and what that costs is said", async () => {
  const model =
    await modelFrom(`g (float[2,4] x, float[1] spare, float[2,4] x) => (float[2,4] y, float ghost, float gone)
    <float c = {2}, float c = {2}, int64[2,4] a> { [n] y = Neg(b) [n] b = Relu<bogus = 1>(a) a = Mul(x, c) }`);
  const before = await model.toBytes();
  const { remaining, warnings } = await model.repair();
  expect(codes(remaining)).toEqual(["UNUSED_INPUT"]);
  expect(warnings.join()).toMatch(/'ghost'.*'bogus'/);
  const { y } = await run(model, { ...feeds, spare: floats([1]) });
  expect(numbers(y)).toEqual(numbers(feeds.x).map((value) => -Math.max(2 * value, 0)));
  await model.undo();
  expect(await model.toBytes()).toEqual(before);
});

test.each([
  ["a misspelt attribute", graph("float[2,4]", "y = LeakyRelu<alhpa = 0.5>(x)"), "'alpha'"],
  ["an attribute of another opset", graph("float[2,4]", "y = Reshape<allowzero = 1, shape = [2, 4]>(x, x)"), "opsets"],
  ["a lost attribute", graph("float[4,4]", "y = Concat(x, x)"), "attribute"],
  ["an illegal mode", graph("float[2,4]", 'y = Pad<mode = "mirror">(x, p)', "int64[4] p = {0,0,0,0}"), "meant"],
  ["an undefined value", graph("float[2,4]", "a = Relu(x) y = Neg(typo)"), "'typo'"],
  ["a misspelt output", graph("float[2,4]", "a = Relu(x) Y = Neg(a)"), "'y'"],
])("%s is not guessed at", async (_, text, needs) => {
  const model = await modelFrom(text, { opset: 13 });
  const before = await model.toBytes();
  const { remaining, warnings } = await model.repair();
  expect(remaining[0]).toMatchObject({ severity: "error", needs: expect.stringContaining(needs) as string });
  expect(warnings.at(-1)).toContain("still has 1 error");
  expect(await model.toBytes()).toEqual(before);
  await expectRefusal(model, () => model.repair({ strict: true }), "BAD_MODEL", needs);
});

test.each([
  ["a = Relu(x) y = Neg(typo)", "'a'"],
  ["a = Relu(x) Y = Neg(a)", "'Y'"],
])("a choice mends %s", async (body, label) => {
  const model = await modelFrom(graph("float[2,4]", body));
  await take(model, (await model.check()).problems[0], label);
  expect((await model.check()).problems).toEqual([]);
  expect(numbers((await run(model, feeds)).y)).toEqual(numbers(feeds.x).map((value) => -Math.max(value, 0)));
});

test("an IR version follows from the opset, but an opset must be chosen", async () => {
  const text = graph("float[2,4]", "y = Mish(x)");
  const noVersion = await edited(text, (json) => delete json.irVersion);
  expect((await noVersion.repair()).remaining).toEqual([]);
  const noOpset = await edited(text, (json) => delete json.opsetImport);
  const { remaining } = await noOpset.repair();
  expect(remaining[0]?.needs).toContain("opset");
  await take(noOpset, remaining[0], "opset 20");
  expectSameResults(await run(noOpset, feeds), await run(noVersion, feeds));
});

test("an input gets the only type that its readers take", async () => {
  const model = await edited(graph("float[2,4]", "y = Mul(x, c)", "float c = {2}"), (json) => {
    delete (json.graph as unknown as { input: { type?: unknown }[] }).input[0]!.type;
  });
  const { remaining } = await model.repair();
  expect(remaining).toMatchObject([{ severity: "warning", needs: expect.stringContaining("shape") as string }]);
  expect(numbers((await runInOrt(model, feeds)).y)).toEqual(numbers(feeds.x).map((value) => 2 * value));
});

test("names that are not UTF-8 are respelt, and stay apart", async () => {
  const sound = await modelFrom(graph("float[2,4]", "[QQc] QQa = Relu(x) QQb = Neg(x) y = Sub(QQa, QQb)"));
  const latin = Buffer.from(await sound.toBytes()).toString("latin1");
  const bytes = Buffer.from(
    latin.replace(/QQ([abc])/g, (_, last: string) => `v_${{ a: "é", b: "è", c: "ü" }[last]}`),
    "latin1",
  );
  const model = closeAfterTest(await openModel(bytes));
  expect(codes((await model.check()).problems)).toEqual(["BAD_TEXT", "BAD_TEXT", "BAD_TEXT"]);
  expect((await model.repair()).remaining).toEqual([]);
  expectSameResults(await run(model, feeds), await runInOrt(sound, feeds));
});

test("a subgraph gets names and outputs of its own", async () => {
  const model = await modelFrom(`g (float[2,4] x, bool flag) => (float[2,4] y) { h = Relu(x) y = If(flag) <
    then_branch = t () => (float[2,4] a) { h = Neg(x) a = Add(h, h) }, else_branch = e () => (float[2,4] h) { }> }`);
  expect((await model.repair()).remaining).toEqual([]);
  expect(numbers((await run(model, feeds)).y)).toEqual(numbers(feeds.x).map((value) => -2 * value));
  const { y } = await run(model, { ...feeds, flag: flag(false) });
  expect(numbers(y)).toEqual(numbers(feeds.x).map((value) => Math.max(value, 0)));
});

test("a sound model is left as it is", async () => {
  const model = await modelFrom(withIf);
  const before = await model.toBytes();
  expect(await model.repair()).toMatchObject({ changes: [], warnings: [], remaining: [] });
  expect(await model.toBytes()).toEqual(before);
  expect(await opTypes(model)).toContain("If");
});
