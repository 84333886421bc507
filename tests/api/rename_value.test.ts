import { expect, test } from "vitest";
import { expectEditKeepsResults, expectValid, floats, ort } from "../support/judges.js";
import { modelFrom } from "../support/models.js";

const branching = `g (float[3] x, bool flag) => (float[3] y) {
  hidden = Relu(x)
  y = If(flag) <then_branch = t () => (float[3] a) { a = Neg(hidden) }, else_branch = e () => (float[3] b) { b = Abs(hidden) }>
}`;

test("a rename reaches readers in subgraphs", async () => {
  const model = await modelFrom(branching);
  const feeds = { x: floats([3]), flag: new ort.Tensor("bool", [true], []) };
  await expectEditKeepsResults(model, feeds, () => model.renameValue({ from: "hidden", to: "活性" }));
  await expectValid(model);
  expect(new TextDecoder().decode(await model.toBytes())).not.toContain("hidden");
});

test.each(["y", "a"])("a rename onto the taken name %s changes nothing", async (to) => {
  const model = await modelFrom(branching);
  const before = await model.toBytes();
  await expect(model.renameValue({ from: "hidden", to })).rejects.toMatchObject({ code: "NAME_TAKEN" });
  expect(await model.toBytes()).toEqual(before);
});

test("a misspelt name gets a suggestion", async () => {
  const model = await modelFrom(branching);
  await expect(model.renameValue({ from: "hiden", to: "z" })).rejects.toThrow("Did you mean 'hidden'?");
});
