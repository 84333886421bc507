import { join } from "node:path";
import { respell } from "onnxsmith";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { modelFrom, temporaryFolder } from "../support/models.js";

test("only the API's names are respelled, never those from a model or of a file", () => {
  const shout = (name: string) => (name === "unknownName" ? undefined : name.toUpperCase());
  expect(respell("The model's `force` isn't setDim. Use setShapes, or unknownName", shout)).toBe(
    "The model's FORCE isn't SETDIM. Use SETSHAPES, or unknownName",
  );
  const names = "'a setDim `force`' in setDim.onnx, net/setDim, \"setDim\" and force";
  expect(respell(names, shout)).toBe(names);
});

test("one refusal names arguments in the API, and flags in the command", async () => {
  const folder = temporaryFolder();
  const model = await modelFrom("g (float[4] x) => (float[4] y) { y = Neg(x) }");
  await model.save(join(folder, "in.onnx"));
  await expect(model.lower({})).rejects.toThrow("`target`, `allowOps`");
  expect(cli(folder, "lower", "in.onnx", "out.onnx").stderr).toContain("--target, --allow-ops");
});
