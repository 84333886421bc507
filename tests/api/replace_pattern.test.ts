import type { Model } from "onnxsmith";
import { expect, test } from "vitest";
import { expectEditKeepsResults, floats, runInOrt } from "../support/judges.js";
import { modelFrom } from "../support/models.js";
import { checkerQueue, feedsFor, operatorsOf } from "../support/rewrites.js";

const check = checkerQueue();

const encode = (text: string) => new TextEncoder().encode(text);
const replace = (model: Model, find: string, put: string) =>
  model.replacePattern({ find: encode(find), with: encode(put) });
const unary = (nodes: string) => `p (x) => (y) { ${nodes} }`;
const matrix = (nodes: string, constants = "") => `g (float[N,4] x) => (float[?,?] y) <${constants}> { ${nodes} }`;

const silu = unary("s = Sigmoid(x) y = Mul(s, x)");
const slowSilu = unary(`n = Neg(x) e = Exp(n) d = Add(e, "1") y = Div(x, d)`);
const scaledTanh = unary(`t = Tanh(x) m = Mul(t, x) y = Mul(m, "0.3")`);
const scaledTanhAgain = unary(`t = Tanh(x) m = Mul(x, "0.3") p = Mul(m, t) y = Sum(p)`);
const mean = unary("y = ReduceMean<axes = @axes, keepdims = @keep>(x)");
const negatedMean = unary("n = Neg(x) m = ReduceMean<axes = @axes, keepdims = @keep>(n) y = Neg(m)");
const sinCos = "p (x) => (s, c) { s = Sin(x) c = Cos(x) }";
const sinCosAgain = `p (x) => (s, c) { s = Sin(x) a = Add(x, "1.57079633") c = Sin(a) }`;

// Name, model, the graphs to find and to put, the operators that must be left, and the opset if it matters.
// prettier-ignore
const cases: [string, string, string, string, string, number?][] = [
  ["operands in either order, twice in a row", matrix("a = Sigmoid(x) b = Mul(x, a) c = Sigmoid(b) y = Mul(c, b)"), silu, slowSilu, "Add Add Div Div Exp Exp Neg Neg"],
  ["a product in another grouping", matrix("t = Tanh(x) a = Div(x, ten) b = Mul(three, t) y = Mul(b, a)", "float ten = {10}, float[1] three = {3}"), scaledTanh, scaledTanhAgain, "Mul Mul Sum Tanh"],
  ["a sum in another grouping", matrix("r = Relu(x) a = Sub(x, k) y = Sub(a, r)", "float k = {-2}"), unary(`r = Relu(x) d = Sub(x, r) y = Add(d, "2")`), unary(`m = Min(x, "0") y = Add(m, "2")`), "Add Min"],
  ["axes as an attribute", matrix("y = ReduceMean<axes = [1]>(x)"), mean, negatedMean, "Neg Neg ReduceMean", 13],
  ["axes as an input", matrix("y = ReduceMean(x, a)", "int64[1] a = {1}"), mean, negatedMean, "Neg Neg ReduceMean", 18],
  ["an axis counted from the other end", matrix("y = Softmax<axis = 1>(x)"), unary("y = Softmax(x)"), unary("l = LogSoftmax(x) y = Exp(l)"), "Exp LogSoftmax"],
  ["an attribute that becomes a constant", matrix("y = LeakyRelu(x)"), unary("y = LeakyRelu<alpha = @a>(x)"), unary(`y = PRelu(x, "@a")`), "PRelu"],
  ["a graph of another opset", matrix("y = Relu(x)"), unary("y = Relu(x)"), `<ir_version: 4, opset_import: ["": 9]> p (float[] x) => (float[] y) { y = Clip<min = 0.0>(x) }`, "Clip"],
  ["two results", matrix("c = Cos(x) n = Neg(c) s = Sin(x) y = Add(s, n)"), sinCos, sinCosAgain, "Add Add Neg Sin Sin"],
  ["nothing in its place, at an output", matrix("a = Neg(x) y = Neg(a)"), unary("a = Neg(x) y = Neg(a)"), unary("y = Identity(x)"), "Identity"],
  ["an operator of another domain", matrix("s = Sigmoid(x) y = Mul(x, s)"), silu, unary("y = com.microsoft.QuickGelu<alpha = 1.0>(x)"), "com.microsoft.QuickGelu"],
  ["a branch", `g (float[3] x, bool c) => (float[3] y) { y = If(c) <then_branch = t () => (float[3] a) { s = Sigmoid(x) a = Mul(x, s) },
    else_branch = e () => (float[3] b) { b = Abs(x) }> }`, silu, slowSilu, "Abs Add Div Exp If Neg"],
  ["a function that is called with two types", `<ir_version: 9, opset_import: ["": 18, "local": 1]>
    g (float[3] x) => (float[3] y, double[3] z) { y = local.F(x) d = Cast<to = 11>(x) z = local.F(d) }
    <domain: "local", opset_import: ["": 18]> F (a) => (b) { b = Neg(a) }`, unary("y = Neg(x)"), unary(`y = Mul(x, "-1")`), "Cast CastLike Mul local.F local.F"],
];

test.each(cases.map(([name, text, find, put, left, opset = 18]) => ({ name, text, find, put, left, opset })))(
  "replacePattern: $name",
  async ({ name, text, find, put, left, opset }) => {
    const model = await modelFrom(text, { opset });
    await expectEditKeepsResults(model, feedsFor(text), () => replace(model, find, put));
    expect(await operatorsOf(model)).toBe(left);
    await check(name, model);
  },
);

// prettier-ignore
test.each([
  [matrix("s = Sigmoid(x) m = Mul(s, x) [other] y = Max(m, s)"), silu, slowSilu, "makes 's', which Max node 'other' reads too"],
  [matrix("r = Relu(x) s = Sigmoid(r) y = Mul(s, x)"), silu, slowSilu, "where the pattern has 'x'"],
  [matrix("t = Tanh(x) m = Mul(t, x) y = Mul(m, k)", "float k = {0.25}"), scaledTanh, silu, "multiplies by 0.25, where the pattern has 0.3"],
  [matrix("y = LeakyRelu<alpha = 0.5>(x)"), unary("y = LeakyRelu(x)"), silu, "has the attribute 'alpha', which the pattern lacks"],
  [matrix("y = Relu(x)"), "p (double[] x) => (y) { y = Relu(x) }", silu, "float32[N,4], where the pattern declares float64"],
  ["g (float[4] x) => (float[1,4] y) <float[1,1] k = {2}> { y = Mul(x, k) }", unary(`y = Mul(x, "2")`), silu, "has 2 of shape [1,1]"],
  [matrix("a = Add(x, big) b = Sub(a, big) y = Relu(b)", "float big = {12582912}"), unary(`a = Add(x, "0") y = Relu(a)`), silu, "matches nowhere"],
  ["g (float[4] x, float k) => (float[4] y) <float k = {2}> { y = Mul(x, k) }", unary(`y = Mul(x, "2")`), silu, "matches nowhere"],
  [matrix("y = Relu(x)"), silu, slowSilu, "There is no Mul node"],
  [matrix("y = Relu(x)"), unary("y = Relu(x)"), unary("y = Gelu(x)"), "needs opset 20, and the model has 18"],
  [matrix("y = Relu(x)"), unary("y = Relu(x)"), unary("\n# Sigmod\ny = Sigmod(x)"), "line 3: ONNX has no operator 'Sigmod'. Did you mean 'Sigmoid'?"],
  [matrix("y = Relu(x)"), unary("y = Relu(x)"), unary("zz = Neg(x)\r\ny = Add(zz, z)"), "line 2: The graph to put reads 'z' before anything defines it"],
  [matrix("y = Relu(x)"), unary("a = Neg(x)\na = Abs(x)\ny = Relu(a)"), silu, "line 2: The graph to find defines 'a' twice"],
  [matrix("y = Relu(x)"), unary("\ny = Relu x"), silu, "ine 2"],
  [matrix("y = Relu(x)"), unary("y = Relu(x)"), unary("y = Elu<alpha = @a>(x)"), "'@a', which the graph to find lacks"],
  [matrix("y = Relu(x)"), unary("y = Relu(x)"), "p (a, b) => (y) { y = Add(a, b) }", "has 2 inputs, and the other 1"],
  [matrix("y = Relu(x)"), unary("n = Neg(x) y = Relu(x)"), silu, "makes 'n', on which no output depends"],
  [matrix("y = Relu(x)"), unary(`${Array.from({ length: 500 }, (_, i) => `v${i} = Neg(x)`).join(" ")} y = Relu(x)`), silu, "over 500 nodes"],
])("replacePattern refuses, and says why: %#", async (text, find, put, reason) => {
  await expect(replace(await modelFrom(text), find, put)).rejects.toThrow(reason);
});

test("the report lists what was replaced and what nearly matched", async () => {
  const model = await modelFrom(matrix("a = Sigmoid(x) b = Mul(x, a) s = Sigmoid(b) m = Mul(s, b) y = Max(m, s)"));
  const { matches, nearMisses, warnings } = await replace(model, silu, slowSilu);
  expect(matches).toEqual([{ outputs: ["b"], nodeCount: 2 }]);
  expect(nearMisses).toEqual([{ output: "m", reason: expect.stringContaining("makes 's'") as string }]);
  expect(warnings).toHaveLength(1);
});

test("what is put is not searched again, and may change results and shapes", async () => {
  const model = await modelFrom("g (float[1] x) => (float[1] y) { a = Abs(x) y = Abs(a) }");
  await replace(model, unary("y = Abs(x)"), unary("a = Abs(x) y = Concat<axis = 0>(a, x)"));
  expect([...((await runInOrt(model, { x: floats([1], [-2]) })).y!.data as Float32Array)]).toEqual([2, 2, 2, -2]);
  expect((await model.info()).outputs[0]!.shape).toEqual([4]);
});

test("either graph may be a model file, and Windows may have saved the text", async () => {
  const model = await modelFrom(matrix("s = Sigmoid(x) y = Mul(x, s)"));
  const put = encode(`\uFEFF# Slower.\r\n${slowSilu.replaceAll(") ", ")\r\n")}\r\n`);
  await expectEditKeepsResults(model, { x: floats([2, 4]) }, async () =>
    model.replacePattern({ find: await model.toBytes(), with: put }),
  );
});
