import { expect, test } from "vitest";
import { expectEditKeepsResults, floats, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { checkerQueue, feedsFor, operatorsOf } from "../support/rewrites.js";

const check = checkerQueue();

test("removeUnused follows reads from subgraphs, and keeps fed inputs", async () => {
  const text = `<ir_version: 9, opset_import: ["": 18, "local": 1]>
    g (float[3] x, float[3] spare, bool c) => (float[3] y) <${weight("w", [3])}, ${weight("dead", [3])}> {
      r = Relu(x) d = Mul(spare, dead) e = local.Lost(d)
      y = If(c) <then_branch = t () => (float[3] a) { n = Neg(e) a = Add(r, w) }, else_branch = f () => (float[3] b) { b = Abs(x) }> }
    <domain: "local", opset_import: ["": 18]> Lost (p) => (q) { q = Sin(p) }`;
  const model = await modelFrom(text);
  const before = await model.toBytes();
  await expectEditKeepsResults(model, feedsFor(text), async () => {
    const { changes } = await model.removeUnused();
    expect(changes).toEqual(["Removed 3 nodes.", "Removed 1 initializer.", "Removed 1 function."]);
  });
  expect(await operatorsOf(model)).toBe("Abs Add If Relu");
  expect(new TextDecoder().decode(await model.toBytes())).toContain("spare");
  await check("unused", model);
  await model.undo();
  expect(await model.toBytes()).toEqual(before);
});

test("dedupeInitializers merges only equal type, shape and bytes, across scopes", async () => {
  const text = `g (float[2] x, bool c) => (float[1,2] y)
    <float[2] a = {1,2}, float[2] b = {1,2}, float[1,2] row = {1,2}, float[2] other = {1,3}> {
    s = Sum(x, a, b, row, other)
    y = If(c) <then_branch = t () => (float[1,2] p) <float[2] inner = {1,2}> { p = Mul(s, inner) }, else_branch = f () => (float[1,2] q) { q = Abs(s) }> }`;
  const model = await modelFrom(text);
  await expectEditKeepsResults(model, feedsFor(text), async () => {
    expect((await model.dedupeInitializers()).changes).toEqual(["Removed 2 duplicate initializers (16 bytes)."]);
  });
  await check("deduplicated", model);
});

test("dedupeInitializers tells apart large weights that differ in one element", async () => {
  const spike = (name: string, at: number) =>
    `float[9000] ${name} = {${Array.from({ length: 9000 }, (_, index) => Number(index === at)).join()}}`;
  const places = [2001, 2002, 2003, 2004, 2005, 2006, 2007, 2007, 2001];
  const text = `g (float[1] x) => (float[9000] y) <${places.map((at, index) => spike(`w${index}`, at)).join()}> {
    y = Sum(x, ${places.map((_, index) => `w${index}`).join()}) }`;
  const model = await modelFrom(text);
  const expected = await runInOrt(model, { x: floats([1]) });
  expect((await model.dedupeInitializers()).changes[0]).toContain("Removed 2 ");
  expect((await runInOrt(model, { x: floats([1]) })).y!.data).toEqual(expected.y!.data);
});

test("repeated entries of one name become one, unless they differ", async () => {
  const repeated = (second: number) =>
    modelFrom(`g (float[1] x) => (float[1] y) <float[1] w = {1}, float[1] w = {${second}}> { y = Add(x, w) }`);
  const model = await repeated(1);
  await model.dedupeInitializers();
  await check("repeated", model);
  await expect((await repeated(2)).dedupeInitializers()).rejects.toMatchObject({ code: "AMBIGUOUS" });
});
