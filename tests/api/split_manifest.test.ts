import { mergeModels, parseSplitManifest, stringifyJson } from "onnxsmith";
import { expect, test } from "vitest";
import { splitForTest } from "../support/composing.js";
import { closeAfterTest, modelFrom } from "../support/models.js";

test("parseSplitManifest and the core take and refuse the same split.json, in the same words", async () => {
  const model = await modelFrom("whole (float[2] x) => (float[2] y, float[2] a) { a = Relu(x)  y = Neg(a) }");
  const parts = await splitForTest(model, { at: "a" });
  const text = stringifyJson(parts.manifest);
  expect(parseSplitManifest(text)).toEqual(parts.manifest);
  const merged = closeAfterTest(await mergeModels([...parts], { manifest: text }));
  expect((await merged.info()).outputs.map(({ name }) => name)).toEqual(["y", "a"]);

  const files = ["../a.onnx", "a\\b.onnx", "C:a.onnx", "..", "", 3];
  const faults = [
    { format: "other" },
    { version: 2 },
    { graph: null },
    { outputs: [1] },
    { parts: [] },
    { parts: [{ ...parts.manifest.parts[0], inputs: ["x"] }] },
    ...files.map((file) => ({ parts: [{ ...parts.manifest.parts[0], file }] })),
  ];
  for (const fault of faults) {
    const manifest = stringifyJson({ ...parts.manifest, ...fault });
    const error: unknown = await mergeModels([...parts], { manifest }).catch((refusal: unknown) => refusal);
    expect(error).toMatchObject({ code: "BAD_RECIPE" });
    expect(() => parseSplitManifest(manifest)).toThrow((error as Error).message);
  }
});
