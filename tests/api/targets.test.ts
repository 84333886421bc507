import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Model, openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { backendTests, ort, python } from "../support/judges.js";
import { modelFrom, temporaryFolder } from "../support/models.js";

type Target = NonNullable<NonNullable<Parameters<Model["check"]>[0]>["target"]>;
const targets: Target[] = ["coreml", "cpu", "nnapi", "qnn", "tensorrt", "wasm", "webgpu", "webnn"];
const fitOf = async (model: Model, target: Target) => (await model.check({ target })).target!;
const on = (nodes: string, constants = "") =>
  `g (float[1,2,4,4] x) => (float[?,?,?,?] y) ${constants && `<${constants}>`} { ${nodes} }`;

test("every target runs a plain convolution, and says where its facts come from", async () => {
  const model = await modelFrom(on("c = Conv(x, w) y = Relu(c)", "float[1,2,1,1] w = {1,2}"));
  for (const target of targets) {
    const { ok, target: fit } = await model.check({ target });
    expect({ ok, ...fit }, target).toMatchObject({ ok: true, causes: [], partitions: 1, source: expect.any(String) });
    expect(fit!.summary.includes("never run"), target).toBe(target !== "cpu" && target !== "wasm");
  }
});

// prettier-ignore
test.each<[Target, string, number, string, object?]>([
  ["webgpu", on("y = Softsign(x)"), 18, "the target has no Softsign", { op: "lower", target: "webgpu" }],
  ["webgpu", on("y = Sin(x)"), 22, "the target has this Sin in opset 21, but not in 22", { op: "convertOpset", version: 21 }],
  ["cpu", on("d = Cast<to = 11>(x) e = Erf(d) y = Cast<to = 1>(e)"), 18, "the target has no Erf whose input 0 is float64"],
  ["cpu", on("y = Relu(x)"), 29, "the model has opset 29, and the target's newest is 28", { op: "convertOpset", version: 28 }],
  ["webnn", on('y = Pad<mode = "wrap">(x, p)', "int64[8] p = {0,0,0,1,0,0,0,1}"), 19, "the target has no Pad with 'mode' other than constant or reflect or edge"],
  ["nnapi", on("y = Conv(x, x)"), 18, "the target has no Conv whose input 1 is not constant"],
  ["nnapi", on("a = Unsqueeze(x, k) y = Squeeze(a, k)", "int64[1] k = {0}"), 18, "the target takes no value with more than 4 axes"],
  ["qnn", "g (float[N] x) => (float[N] y) { a = Relu(x) y = Neg(a) }", 18, "the target needs static shapes, which set-shapes or set-symbols gives"],
  ["coreml", "g (float[20000] x) => (float[20000] y) { y = Relu(x) }", 18, "the target takes no input with an axis longer than 16384"],
  ["tensorrt", on("y, i = MaxPool<kernel_shape = [2,2]>(x)"), 18, "the target has no MaxPool with output 1"],
])("%s objects to one thing (%#)", async (target, text, opset, reason, fix) => {
  const model = await modelFrom(text, { opset });
  const { ok, problems, target: fit } = await model.check({ target });
  expect(ok).toBe(false);
  expect(fit!.causes).toMatchObject([{ reason, ...(fix && { fix }) }]);
  expect(problems.filter(({ severity }) => severity === "error")).toHaveLength(1);
  if (fit!.causes[0]!.fix?.op !== "convertOpset") return;
  await model.apply({ version: 1, steps: [fit!.causes[0]!.fix] });
  expect((await model.check({ target })).ok).toBe(true);
});

test.each([
  [1, "whose input 5 is shared by its heads"],
  [2, undefined],
])("a kernel that is taken and then fails is a fault, not a fall back (%#)", async (heads, cause) => {
  const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
    g (float[1,3,8] x, float[1,${heads},3,3] bias) => (float[1,3,8] y) {
      y = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x, "", "", bias) }`);
  const { problems, target } = await model.check({ target: "webgpu" });
  const faults = problems.filter(({ code }) => code === "TARGET_FAULT").map(({ message }) => message);
  expect(faults).toEqual(cause ? [expect.stringContaining(cause)] : []);
  expect(target!.summary).toContain(cause ? "1 node will fail or give wrong results" : "every node runs");
});

test.each([
  ["a = Relu(x) b = Softsign(a) c = Relu(b) d = Softsign(c) y = Relu(d)", 2, 3],
  ["a = Relu(x) b = Softsign(a) c = Neg(a) d = Softsign(c) y = Add(b, d)", 2, 2],
  ["a = Softsign(x) b = Softsign(a) c = Relu(b) y = Add(c, x)", 2, 1],
  ["y = Softsign(x)", 1, 0],
  // Sizes and constants are no work for the GPU.
  ["a = Relu(x) s = Shape(a) t = Max(s, s) k = Softsign(w) r = Reshape(a, t) y = Mul(r, k)", 0, 1],
])("%s leaves %i nodes out, and has %i partitions", async (nodes, unsupportedCount, partitions) => {
  const model = await modelFrom(on(nodes, "float w = {2}"));
  expect(await fitOf(model, "webgpu")).toMatchObject({ unsupportedCount, partitions });
});

test("subgraphs are judged, and a function in each of its calls", async () => {
  const model = await modelFrom(`<ir_version: 9, opset_import: ["": 18, "l": 1]>
    g (float[2] x, double[2] d, bool c) => (float[2] y, double[2] z) {
      y = l.F(x)  z = If(c) <then_branch = t () => (double[2] a) { a = l.F(d) }, else_branch = e () => (double[2] b) { b = Neg(d) }> }
    <domain: "l", opset_import: ["": 18]> F (p) => (q) { [inner] q = Erf(p) }`);
  const { problems } = await model.check({ target: "cpu" });
  expect(problems).toMatchObject([{ code: "TARGET_TYPE", message: expect.stringContaining("'inner'") }]);
  expect((await model.check({ target: "cpu", allow: ["Erf"] })).ok).toBe(true);
});

test("lower is offered only for an operator that it has rules for", async () => {
  const model = await modelFrom(on("a = Softsign(x) y = Hardmax(a)"));
  const { text } = await model.query<{ text: string }>("checkText", { target: "webgpu" });
  expect(text).toMatch(/no Hardmax.*\nerror.*no Softsign.*\n.*onnxsmith lower IN OUT --target webgpu\n/);
});

test("a misspelt operator is reported with its line", async () => {
  const model = await modelFrom(on("y = Sigmoid(x)"));
  const { problems } = await model.check({ allowOps: Buffer.from("Supported operators\r\nRelu\r\nSigmod\r\n") });
  expect(problems.map(({ message }) => message)).toEqual([
    expect.stringContaining("Sigmoid is not on the allowed list"),
    "Line 3 of the operator list has 'Sigmod', which is no operator. Did you mean 'Sigmoid'?",
  ]);
});

test("the CPU target is what the installed ONNX Runtime registers", () => {
  const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
  expect(python(read("scripts/cpu_target.py"))).toBe(read("src/analysis/targets/data/cpu.txt"));
});

const loadAll = `
import json, onnxruntime
onnxruntime.set_default_logger_severity(4)
def failure(index):
    try: onnxruntime.InferenceSession(f"{index}.onnx")
    except Exception as error: return str(error)[:160]
print(json.dumps([failure(index) for index in range(COUNT)]))`;

// ONNXSMITH_TARGETS=all takes every backend test, and not each sixth.
test("the verdicts for the CPU and WebAssembly agree with those runtimes", { timeout: 900_000 }, async () => {
  const stride = process.env.ONNXSMITH_TARGETS === "all" ? 1 : process.env.ONNXSMITH_NATIVE ? 30 : 6;
  const folder = temporaryFolder();
  // Whether a StringNormalizer loads depends on the machine's locales.
  const names = readdirSync(join(backendTests(), "node")).filter((name) => !/expanded|strnormalizer/.test(name));
  const cases: { name: string; cpu: boolean; wasm: boolean; wasmFailure?: string }[] = [];
  for (const [index, name] of names.sort().entries()) {
    if (index % stride !== 0) continue;
    using model = await openModel(join(backendTests(), "node", name, "model.onnx"));
    // As it is, and in an older opset.
    for (const version of [undefined, [26, 21, 13][(index / stride) % 3]]) {
      if (version && !(await model.convertOpset({ version }).catch(() => false))) continue;
      const bytes = await model.toBytes();
      writeFileSync(join(folder, `${cases.length}.onnx`), bytes);
      const [cpu, wasm] = [await fitOf(model, "cpu"), await fitOf(model, "wasm")].map((fit) => !fit.causes.length);
      const wasmFailure = await ort.InferenceSession.create(bytes, {
        logSeverityLevel: 4,
        graphOptimizationLevel: "disabled",
      }).then(
        async (session) => void (await session.release()),
        (error: unknown) => String(error).slice(0, 220),
      );
      cases.push({ name: `${name} ${version ?? ""}`, cpu: cpu!, wasm: wasm!, wasmFailure });
    }
  }
  const cpuFailures = JSON.parse(python(loadAll.replace("COUNT", `${cases.length}`), { cwd: folder })) as (
    string | null
  )[];
  const wrong = cases.flatMap(({ name, cpu, wasm, wasmFailure }, index) => [
    ...(cpu === !cpuFailures[index] ? [] : [`cpu ${name}: ${cpuFailures[index] ?? "loads"}`]),
    ...(wasm === !wasmFailure ? [] : [`wasm ${name}: ${wasmFailure ?? "loads"}`]),
  ]);
  if (stride === 1) console.log(`${cases.length} models`);
  expect(wrong).toEqual([]);
  expect(cases.filter(({ wasm }) => wasm).length / cases.length).toBeGreaterThan(0.3);
});
