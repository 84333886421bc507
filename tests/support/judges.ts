// The outside judges: ONNX Runtime, called directly and not through the package, and Python's onnx.
import * as ort from "onnxruntime-web";
import type { Model } from "onnxsmith";
import { expect } from "vitest";
import { backendTests } from "../../scripts/lib/toolchain.mjs";
import { randomNumbers } from "./models.js";
import { python } from "./python.js";

ort.env.wasm.numThreads = 1;
ort.env.logLevel = "fatal";

export { ort };
export type Feeds = Record<string, ort.Tensor>;

/** Seeded random values unless they are given. */
export function floats(shape: number[], values?: number[], seed = 7): ort.Tensor {
  const count = shape.reduce((product, size) => product * size, 1);
  return new ort.Tensor("float32", Float32Array.from(values ?? randomNumbers(count, seed)), shape);
}

/** `feeds` may hold more than the model asks for. */
export async function runInOrt(model: Model | Uint8Array, feeds: Feeds): Promise<Feeds> {
  const bytes = model instanceof Uint8Array ? model : await model.toBytes();
  const session = await ort.InferenceSession.create(bytes, { graphOptimizationLevel: "disabled", logSeverityLevel: 4 });
  try {
    return await session.run(Object.fromEntries(session.inputNames.map((name) => [name, feeds[name]!])));
  } finally {
    await session.release();
  }
}

export function expectSameResults(actual: Feeds, expected: Feeds, tolerance = 1e-4): void {
  for (const [name, wanted] of Object.entries(expected)) {
    expect(actual[name]?.dims, `the shape of ${name}`).toEqual(wanted.dims);
    expect(actual[name]?.type, `the type of ${name}`).toBe(wanted.type);
    const [got, numbers] = [actual[name]!, wanted].map(({ data }) => Array.from(data as Float32Array, Number));
    const wrong = numbers!.findIndex(
      (number, index) =>
        number !== got![index] && !(Math.abs(number - got![index]!) <= tolerance * (1 + Math.abs(number))),
    );
    expect(wrong, `${name}[${wrong}] is ${got![wrong]}, not ${numbers![wrong]}`).toBe(-1);
  }
}

/** Runs `edit`, and checks that results stay, that undo restores the bytes, and that redo brings the edit back. */
export async function expectEditKeepsResults(model: Model, feeds: Feeds, edit: () => Promise<unknown>): Promise<void> {
  const before = await model.toBytes();
  await edit();
  const after = await model.toBytes();
  expectSameResults(await runInOrt(after, feeds), await runInOrt(before, feeds));
  await model.undo();
  expect(await model.toBytes()).toEqual(before);
  await model.redo();
  expect(await model.toBytes()).toEqual(after);
}

/** ONNX's checker, with strict shape inference. */
export async function expectValid(model: Model): Promise<void> {
  const code = "onnx.checker.check_model(sys.stdin.buffer.read(), full_check=True); print('valid')";
  expect(python(code, { input: await model.toBytes() }).trim()).toBe("valid");
}

export { backendTests, python };
