import { expect, test } from "vitest";
import { expectEditKeepsResults } from "../support/judges.js";
import { modelFrom } from "../support/models.js";
import { checkerQueue, feedsFor, operatorsOf } from "../support/rewrites.js";

const check = checkerQueue();
const header = '<ir_version: 9, opset_import: ["": 18, "local": 1]>';
const local = (opset = 18) => `<domain: "local", opset_import: ["": ${opset}, "local": 1]>`;

const nested = `${header}
g (float[3] x, bool c) => (float[3] y, float[3] h) {
  [first] h = local.Outer<slope = 0.5>(x, c)
  [first_too] y = local.Outer(h, c)
}
${local()} Outer <slope: float = 0.25> (x, c) => (y) {
  [leak] h = LeakyRelu<alpha: float = @slope>(x)
  y = If(c) <then_branch = t () => (float[3] a) { a = local.Bound(h) }, else_branch = e () => (float[3] a) { a = Neg(x) }>
}
${local()} Bound (x, low) => (y) { h = Clip(x, low) y = Sin(h) }`;

test("nested calls, defaults, absent inputs and clashing names", async () => {
  const model = await modelFrom(nested);
  await expectEditKeepsResults(model, feedsFor(nested), () => model.inlineFunctions());
  expect(await operatorsOf(model)).toBe("Clip Clip If If LeakyRelu LeakyRelu Neg Neg Sin Sin");
  expect(new TextDecoder().decode(await model.toBytes())).toContain("first/leak");
  await check("nested", model);
});

test("only the named function is inlined, also inside others", async () => {
  const model = await modelFrom(nested);
  await expectEditKeepsResults(model, feedsFor(nested), () => model.inlineFunctions({ functions: ["Bound"] }));
  expect(await operatorsOf(model)).toBe("Clip If LeakyRelu Neg Sin local.Outer local.Outer");
  await check("named", model);
});

test("a body of another opset is converted", async () => {
  const model = await modelFrom(`${header} g (float[2,3] x) => (float[2,1] y) { y = local.Mean(x) }
    ${local(13)} Mean (x) => (y) { y = ReduceMean<axes = [1]>(x) }`);
  await model.inlineFunctions();
  expect(await operatorsOf(model)).toBe("ReduceMean");
  await check("converted", model);
});

test("simplify inlines a function that is called once, and keeps one that is shared", async () => {
  const text = `${header} g (float[3] x) => (float[3] y) { a = local.Once(x) b = local.Twice(a) y = local.Twice(b) }
    ${local()} Once (x) => (y) { h = Sin(x) y = Cos(h) }
    ${local()} Twice (x) => (y) { k = Constant<value_float = 2.0>() n = Neg(k) h = Mul(x, n) y = Tanh(h) }`;
  const model = await modelFrom(text);
  await expectEditKeepsResults(model, feedsFor(text), () => model.simplify());
  expect(await operatorsOf(model)).toBe("Cos Mul Sin Tanh local.Twice local.Twice");
  await check("simplified", model);
});

test("recursion and an exponential blow-up are refused", async () => {
  const main = `${header} g (float[3] x) => (float[3] y) { y = local.F0(x) }`;
  const calling = (from: number, to: number) =>
    `${local()} F${from} (x) => (y) { h = local.F${to}(x) y = local.F${to}(h) }`;
  const ring = await modelFrom(`${main} ${calling(0, 1)} ${calling(1, 0)}`);
  await expect(ring.inlineFunctions()).rejects.toMatchObject({ code: "CYCLE" });
  const doubling = Array.from({ length: 40 }, (_, level) => calling(level, level + 1));
  const tree = await modelFrom(`${main} ${doubling.join(" ")} ${local()} F40 (x) => (y) { y = Relu(x) }`);
  await expect(tree.inlineFunctions()).rejects.toMatchObject({ code: "LIMIT" });
});
