import type { Model } from "onnxsmith";
import { afterAll, expect } from "vitest";
import { type Feeds, ort, python, runInOrt } from "./judges.js";

/** ONNX's checker with strict shape inference, for many models in one start of Python. Gives each failure. */
export function checkerFailures(models: Map<string, Uint8Array>): string[] {
  const listed = [...models].map(([label, bytes]) => [label, Buffer.from(bytes).toString("base64")]);
  const code = `import base64, json
failures = []
for label, text in json.load(sys.stdin):
    try:
        onnx.checker.check_model(base64.b64decode(text), full_check=True)
    except Exception as error:
        failures.append(f"{label}: {error}")
print(json.dumps(failures))`;
  return JSON.parse(python(code, { input: Buffer.from(JSON.stringify(listed)) })) as string[];
}

/** Call it once in a file. The function that it gives runs a model, and has the checker judge it after the last test. */
export function runnerWithChecker(): (model: Model, feeds?: Feeds) => Promise<Feeds> {
  const models = new Map<string, Uint8Array>();
  afterAll(() => expect(checkerFailures(models)).toEqual([]));
  return async (model, feeds = {}) => {
    const bytes = await model.toBytes();
    models.set(`${expect.getState().currentTestName} (${models.size})`, bytes);
    return runInOrt(bytes, feeds);
  };
}

export function numbers(tensor: { data: unknown } | undefined): number[] {
  return Array.from(tensor!.data as ArrayLike<number | bigint>, Number);
}

export function flag(value: boolean): ort.Tensor {
  return new ort.Tensor("bool", [value], []);
}

export async function opTypes(model: Model): Promise<string[]> {
  return (await model.findNodes()).nodes.map(({ opType }) => opType);
}

/** The edit must be refused with this code and a message that holds `naming`, and must change nothing. */
export async function expectRefusal(
  model: Model,
  edit: () => Promise<unknown>,
  code: string,
  naming: string,
): Promise<void> {
  const before = await model.toBytes({ force: true });
  await expect(edit()).rejects.toMatchObject({ code, message: expect.stringContaining(naming) as string });
  expect(await model.toBytes({ force: true })).toEqual(before);
}

/** Runs Python that leaves a ModelProto in `model`, for what ONNX's text cannot say. */
export function bytesFromPython(code: string): Uint8Array {
  const prelude = "import base64\nfrom onnx import helper, numpy_helper, parser, TensorProto\n";
  return Buffer.from(
    python(`${prelude}${code}\nprint(base64.b64encode(model.SerializeToString()).decode())`),
    "base64",
  );
}

export const withIf = `g (float[3] x, bool flag) => (float[3] y) {
  [relu] hidden = Relu(x)
  [choose] y = If(flag) <
    then_branch = yes () => (float[3] a) { [neg] minus = Neg(hidden)  [twice] a = Add(minus, minus) },
    else_branch = no () => (float[3] b) { [abs] b = Abs(hidden) }>
}`;

export const withLoop = `g (float[3] x) => (float[3] y) <int64 steps = {2}, bool go = {1}> {
  [loop] y = Loop(steps, go, x) <body = step (int64 i, bool more, float[3] state) => (bool again, float[3] next) {
    again = Identity(more)
    [double] doubled = Add(state, state)
    [shift] next = Add(doubled, x)
  }>
}`;

export const withFunction = `<ir_version: 9, opset_import: ["": 18, "local": 1]>
g (float[3] x, float[3] z) => (float[3] y) { [call] y = local.Mix<slope = 0.5>(x, z) }
<domain: "local", opset_import: ["": 18]>
Mix <slope> (p, q) => (r) { [leak] inner = LeakyRelu<alpha: float = @slope>(p)  [minus] r = Sub(inner, q) }`;
