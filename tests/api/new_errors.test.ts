// The last guard: what a save refuses, and what it must not refuse.
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exportText, type Model, openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { floats, runInOrt } from "../support/judges.js";
import { closeAfterTest, modelFrom, temporaryFolder } from "../support/models.js";

const sound = `g (float[2] x, int64[2] n) => (float[2] y) {
  [widen] wide = Cast<to = 1>(n)  [first] a = Relu(x)  [sum] y = Add(a, wide) }`;
const faulty = `g (float[2] x, int64[2] n) => (float[2] y, float[2] z) {
  [old] z = Mul(x, n)  [widen] wide = Cast<to = 1>(n)  [sum] y = Add(x, wide) }`;
const refusal = { code: "NEW_ERRORS" };
const breakSum = (model: Model) => model.removeNodes({ nodes: "widen" });

async function blamed(model: Model): Promise<unknown[]> {
  type Refusal = { details: { problems: { node: unknown }[] } };
  const refused = (error: Refusal) => error.details.problems.map(({ node }) => node);
  return model.checkEdits().then(() => [], refused);
}

test("every way of saving refuses an added error, and names the node and the way out", async () => {
  const folder = temporaryFolder();
  const model = await modelFrom(sound);
  await breakSum(model);
  const ways = [
    (force: boolean) => model.toBytes({ force }),
    (force: boolean) => model.toBlob({ force }),
    (force: boolean) => model.toFiles({ force }),
    (force: boolean) => model.toBytes({ force, inferShapes: true }),
    (force: boolean) => exportText(model, { format: "onnxtxt", force }),
    (force: boolean) => model.save(join(folder, "out.onnx"), { force }),
    (force: boolean) => model.save(join(folder, "out.json"), { force }),
  ];
  for (const way of ways) {
    await expect(way(false)).rejects.toMatchObject({
      ...refusal,
      message: expect.stringMatching(/Add node 'sum'.*`force`/s),
      details: { problems: [{ code: "TYPE_CONFLICT", node: "sum" }] },
    });
  }
  expect(readdirSync(folder)).toEqual([]);
  for (const way of ways) await way(true);
  expect(readdirSync(folder).sort()).toEqual(["out.json", "out.onnx"]);
  await expect(runInOrt(await model.toBytes({ force: true }), { x: floats([2]) })).rejects.toThrow(
    /bound to different/,
  );
});

test("the verdict follows undo, redo and a repair, and leaves the history whole", async () => {
  const model = await modelFrom(sound);
  const before = await model.toBytes();
  await breakSum(model);
  expect(await blamed(model)).toEqual(["sum"]);
  await model.undo();
  expect(await model.toBytes()).toEqual(before);
  await model.redo();
  expect(await blamed(model)).toEqual(["sum"]);
  await model.insertNode({ before: "sum", index: 1, opType: "Cast", attributes: { to: 1 } });
  expect(await blamed(model)).toEqual([]);
});

test("an error that the model came with is not new after renames, sorting or an extract", async () => {
  const model = await modelFrom(faulty);
  await model.prefixNames({ prefix: "p_" });
  await model.addOutput({ name: "p_wide" });
  await model.renameNode({ node: "p_old", to: "renamed" });
  expect(await blamed(model)).toEqual([]);
  await model.extract({ outputs: ["p_z", "p_y"] });
  expect(await blamed(model)).toEqual([]);
});

test("a second error of the same kind is new", async () => {
  const model = await modelFrom(faulty);
  await breakSum(model);
  expect(await blamed(model)).toEqual(["sum"]);
});

test("a step with its own force excuses its errors, and no other step's", async () => {
  const text = `g (float[2] x, float[2] w, int64[2] n) => (float[2] y, float[2] z) {
    [fit] z = Mul(x, w)  [widen] wide = Cast<to = 1>(n)  [sum] y = Add(w, wide) }`;
  const forced = { op: "setShapes", inputs: { x: [3] }, force: true };
  const breaking = { op: "removeNodes", nodes: "widen" };
  const harmless = { op: "addOutput", name: "n" };
  const cases = [
    [[forced], []],
    [[harmless, forced, { op: "removeOutputs", names: "n" }], []],
    [[forced, breaking], ["sum"]],
    [[breaking, forced], ["sum"]],
  ] as const;
  for (const [steps, nodes] of cases) {
    const model = await modelFrom(text);
    await model.apply({ version: 1, steps: [...steps] });
    expect((await model.check()).problems.map(({ node }) => node)).toContain("fit");
    expect(await blamed(model)).toEqual(nodes);
  }
});

test("a copy and the parts of a split inherit added errors, and not old ones", async () => {
  const model = await modelFrom(sound);
  await breakSum(model);
  const copy = closeAfterTest(await model.copy());
  expect(await blamed(copy)).toEqual(["sum"]);
  const parts = (await model.split({ at: "a" })).map(closeAfterTest);
  expect(await Promise.all(parts.map(blamed))).toEqual([[], ["sum"]]);
  await copy.insertNode({ before: "sum", index: 1, opType: "Cast", attributes: { to: 1 } });
  expect(await blamed(copy)).toEqual([]);

  const old = closeAfterTest(await openModel(await model.toBytes({ force: true })));
  const others = [await old.copy(), ...(await old.split({ at: "a" }))].map(closeAfterTest);
  expect(await Promise.all(others.map(blamed))).toEqual([[], [], []]);
});

test("the command refuses, on a dry run too, and obeys --force", async () => {
  const folder = temporaryFolder();
  await (await modelFrom(sound)).save(join(folder, "in.onnx"));
  const edit = ["remove-nodes", "in.onnx", "out.onnx", "--nodes", "widen"];
  expect(cli(folder, ...edit)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Add node 'sum'.*give --force\./s),
  });
  expect(cli(folder, ...edit, "--dry-run").status).toBe(1);
  expect(existsSync(join(folder, "out.onnx"))).toBe(false);
  writeFileSync(join(folder, "r.json"), JSON.stringify({ version: 1, steps: [{ op: "removeNodes", nodes: "widen" }] }));
  expect(cli(folder, "apply", "in.onnx", "out.onnx", "--recipe", "r.json", "--force").status).toBe(0);
  expect(cli(folder, "check", "out.onnx").status).toBe(1);
});

test("a refused recipe takes back its earlier steps, and an edit that changes nothing keeps Redo", async () => {
  const model = await modelFrom(sound);
  const before = await model.toBytes();
  const steps = [
    { op: "insertNode", after: "first", opType: "Neg" },
    { op: "renameValue", from: "nothing", to: "b" },
  ];
  await expect(model.apply({ version: 1, steps })).rejects.toMatchObject({ code: "NOT_FOUND" });
  await model.renameValue({ from: "a", to: "b" });
  await model.undo();
  await model.removeUnused();
  expect(await model.redo()).toBe(true);
  await model.renameValue({ from: "b", to: "a" });
  expect(await model.toBytes()).toEqual(before);
});
