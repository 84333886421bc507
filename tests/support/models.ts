import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Model, openModel } from "onnxsmith";
import { onTestFinished } from "vitest";

/** Closes the model when the running test ends. */
export function closeAfterTest(model: Model): Model {
  onTestFinished(() => model.close());
  return model;
}

/** Opens a model written in ONNX's text syntax. A header is added unless the text starts with one. */
export async function modelFrom(text: string, { opset = 18, ir = 9 } = {}): Promise<Model> {
  const header = text.trimStart().startsWith("<") ? "" : `<ir_version: ${ir}, opset_import: ["": ${opset}]>\n`;
  const parsed = await openModel(new TextEncoder().encode(header + text), { name: "model.onnxtxt" });
  return closeAfterTest(await openModel(await closeAfterTest(parsed).toBytes()));
}

/** `count` seeded numbers in [-1, 1). */
export function randomNumbers(count: number, seed = 1): number[] {
  let state = seed;
  return Array.from({ length: count }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.round((state / 2 ** 31 - 1) * 1000) / 1000;
  });
}

/** An initializer with seeded values, for ONNX text: `float[2,3] name = {...}`. */
export function weight(name: string, shape: number[], seed = 1): string {
  const values = randomNumbers(
    shape.reduce((product, size) => product * size, 1),
    seed,
  );
  return `float${shape.length > 0 ? `[${shape.join(",")}]` : ""} ${name} = {${values.map((value) => value.toFixed(3)).join(",")}}`;
}

/** A folder that is removed when the running test ends. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "onnxsmith-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
