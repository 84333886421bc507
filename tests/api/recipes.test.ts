import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import { decodeConstant, encodeConstant, stringifyJson } from "onnxsmith";
import { expect, test } from "vitest";
import { floats, runInOrt } from "../support/judges.js";
import { modelFrom } from "../support/models.js";

const text = `g (float[2] x) => (float[2] y, int64[1] k) <int64[1] big = {1}> {
  ["block1/act"] a = Relu(x)
  ["block2/act"] b = Relu(a)
  ["last"] y = Neg(b)
  k = Identity(big)
}`;
const rename = (from: string, to: string) => ({ op: "renameValue", from, to });

test("a recipe applies whole or not at all, and undoes as one", async () => {
  const model = await modelFrom(text);
  const before = await model.toBytes();
  await expect(model.apply({ version: 1, steps: [rename("a", "p"), rename("a", "q")] })).rejects.toThrow("Step 2 of 2");
  expect(await model.toBytes()).toEqual(before);
  await model.apply({ version: 1, steps: [rename("a", "p"), rename("b", "q")] });
  expect([await model.undo(), await model.undo()]).toEqual([true, false]);
  expect(await model.toBytes()).toEqual(before);
  expect(await model.history()).toMatchObject({ position: 0, entries: [{ steps: [{ to: "p" }, { to: "q" }] }] });
});

test("the recorded recipe replays to the same bytes, large integers included, and fits the schema", async () => {
  const [model, other] = [await modelFrom(text), await modelFrom(text)];
  await model.setConstant({ name: "big", values: [2n ** 63n - 1n] });
  await model.renameValue({ from: "a", to: "undone" });
  await model.undo();
  await model.removeNodes({ nodes: [{ opType: "Relu", namePattern: "block?/*", expect: 2 }] });
  const recipe = stringifyJson(await model.recipe(), 2);
  await other.apply(recipe);
  expect(await other.toBytes()).toEqual(await model.toBytes());
  const { y, k } = await runInOrt(other, { x: floats([2], [-1, 2]) });
  expect([...y!.data, ...k!.data]).toEqual([1, -2, 2n ** 63n - 1n]);

  const schema = JSON.parse(readFileSync(new URL("../../dist/recipe.schema.json", import.meta.url), "utf8"));
  const isValid = new Ajv2020({ strictTypes: false }).compile(schema);
  expect(isValid(JSON.parse(recipe))).toBe(true);
  expect(isValid({ version: 1, steps: [{ op: "setDim", axes: 0 }] })).toBe(false);
});

test.each([
  ['{"version": 1, "steps": [{"op": "sortNode"}]}', "UNKNOWN_OPERATION", "Did you mean 'sortNodes'?"],
  ['{"version": 1, "steps": [{"op": "setDim", "axes": 0}]}', "BAD_ARGUMENT", "Did you mean 'axis'?"],
  ['{"version": 1, "steps": [{"op": "info"}]}', "BAD_RECIPE", "does not edit"],
  ['{"version": 2, "steps": []}', "BAD_RECIPE", "version 2"],
  ['{"version": 1,\n"steps": [}', "BAD_RECIPE", "line 2"],
  [
    '{"version": 1, "steps": [{"op": "removeNodes", "nodes": {"opType": "Relu", "expect": 1}}]}',
    "AMBIGUOUS",
    "2 nodes",
  ],
])("%s is refused", async (recipe, code, message) => {
  await expect((await modelFrom(text)).apply(recipe)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(message),
  });
});

test("constants encode as NumPy packs them, and decode exactly", async () => {
  expect(await encodeConstant([1, 2.5], "float32")).toBe(
    Buffer.from(Float32Array.of(1, 2.5).buffer).toString("base64"),
  );
  expect(await decodeConstant(await encodeConstant([-(2n ** 63n), 3], "int64"), "int64")).toEqual([-(2n ** 63n), 3]);
  expect(await decodeConstant(await encodeConstant([NaN, -Infinity, -0], "float16"), "float16")).toEqual([
    NaN,
    -Infinity,
    -0,
  ]);
  expect(await decodeConstant(await encodeConstant("画像", "string"), "string")).toBe("画像");
  await expect(decodeConstant("AAA=", "int32")).rejects.toThrow("not a whole number");
  await expect(decodeConstant("AA*A", "uint8")).rejects.toThrow("not valid Base64");
});

test("an argument answers to its alias, is recorded under its name, and cannot be given under both", async () => {
  const model = await modelFrom("g (float[N] x, float[N] z) => (float[N] y) { [sum] y = Add(x, x) }");
  const steps = [
    { op: "connect", value: "z", to: "sum", toInput: 1 },
    { op: "convertOpset", opset: 19 },
    { op: "setInputType", name: "x", dtype: "int32" },
  ];
  const both = { op: "convertOpset", opset: 19, version: 20 };
  const schema = JSON.parse(readFileSync(new URL("../../dist/recipe.schema.json", import.meta.url), "utf8"));
  const isValid = new Ajv2020({ strictTypes: false }).compile(schema);
  const verdicts = [steps, [both], [{ op: "convertOpset" }]].map((given) => isValid({ version: 1, steps: given }));
  expect(verdicts).toEqual([true, false, false]);
  await model.apply({ version: 1, steps });
  expect((await model.recipe()).steps).toEqual([
    { op: "connect", value: "z", to: "sum", input: 1 },
    { op: "convertOpset", version: 19 },
    { op: "setInputType", names: ["x"], dtype: "int32" },
  ]);
  await expect(model.apply({ version: 1, steps: [both] })).rejects.toThrow("are the same argument");
});
