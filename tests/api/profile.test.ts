import { profile } from "onnxsmith";
import { expect, test } from "vitest";
import { modelFrom, weight } from "../support/models.js";

test("each kernel is laid on its node, however that is named, and fused nodes count once", async () => {
  const model = await modelFrom(`g (float[1,2,H,W] x) => (float[1,2,H,W] y) <${weight("w", [2, 2, 1, 1])}> {
    c = Conv(x, w) r = Relu(c) ["say \\"sine\\""] y = Sin(r) }`);
  const fused = await profile(model, { runs: 3, sizes: { H: 20, W: 30 } });
  expect(fused).toMatchObject({ runs: 3, optimized: true, shapes: { x: [1, 2, 20, 30] } });
  const described = fused.nodes.map(({ name, output, opType, kernel, calls }) => [opType, kernel, name, output, calls]);
  expect(described.sort()).toEqual([
    ["Conv", "FusedConv", "", "c", 1],
    ["Sin", "Sin", 'say "sine"', "y", 1],
  ]);
  expect(fused.operators.reduce((sum, row) => sum + row.milliseconds, 0)).toBeCloseTo(fused.milliseconds, 9);
  const written = await profile(model, { optimize: false });
  expect(written.operators.map(({ opType }) => opType).sort()).toEqual(["Conv", "Relu", "Sin"]);
  expect(new Set(written.nodes.map(({ id }) => id)).size).toBe(3);
});

test("nodes in a loop count for every iteration, and the samples take turns", async () => {
  const model = await modelFrom(`g (float[2] x, int64 count) => (float[2] y) <bool yes = {1}> {
    y = Loop(count, yes, x) <body = b (int64 i, bool go, float[2] v) => (bool on, float[2] w) { on = Identity(go) w = Cos(v) }> }`);
  const { nodes } = await profile(model, { runs: 2, inputs: { x: [1, 2] }, samples: [{ count: 3 }, { count: 7 }] });
  expect(Object.fromEntries(nodes.map(({ opType, calls }) => [opType, calls]))).toMatchObject({ Loop: 1, Cos: 5 });
  await expect(profile(model, { runs: 0 })).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
});
