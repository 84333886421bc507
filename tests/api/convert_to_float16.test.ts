import type { Model } from "onnxsmith";
import { expect, test } from "vitest";
import { expectSameResults, python, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { checkerQueue, feedsFor } from "../support/rewrites.js";

const check = checkerQueue();

/** The operators of the main graph, Cast aside, whose result ONNX infers to be float16. */
async function halvedOperators(model: Model): Promise<string> {
  const code = `
graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(sys.stdin.buffer.read())).graph
halves = {value.name for value in graph.value_info if value.type.tensor_type.elem_type == 10}
print(*[node.op_type for node in graph.node if node.output[0] in halves and node.op_type != "Cast"])`;
  return python(code, { input: await model.toBytes() }).trim();
}

const network = `g (float[N,40] x) => (float[N,30] y) <${weight("w", [40, 30])}, ${weight("b", [30], 2)}, float[N,30] p> {
  p = MatMul(x, w) [bias] a = Add(p, b) r = Relu(a) y = Softmax(r) }`;

test("weights halve, and the interface and Softmax keep float32", async () => {
  const model = await modelFrom(network);
  const before = await model.toBytes();
  await model.convertToFloat16();
  expectSameResults(await runInOrt(model, feedsFor(network)), await runInOrt(before, feedsFor(network)), 5e-3);
  expect(await halvedOperators(model)).toBe("MatMul Add Relu");
  expect((await model.toBytes()).length).toBeLessThan(0.6 * before.length);
  await check("network", model);
  await model.undo();
  expect(await model.toBytes()).toEqual(before);
});

test("the user chooses what else is kept or converted", async () => {
  const model = await modelFrom(network);
  await expect(model.convertToFloat16({ keepOps: ["Matmul"] })).rejects.toThrow("Did you mean 'MatMul'?");
  await model.convertToFloat16({ keepOps: ["Relu"], keepNodes: ["bias"], convertOps: ["Softmax"] });
  expect(await halvedOperators(model)).toBe("MatMul Softmax");
});

test("masks, tiny epsilons and arithmetic on sizes stay in float32", async () => {
  const text = `g (float[N,4] x) => (float[N,4] y, int64[2] z)
    <float[4] mask = {-1e9,-1e9,-1e9,-1e9}, float tiny = {1e-12}, float k = {1025.5}> {
    r = Relu(x) m = Add(r, mask) i = Identity(m) s = Softmax(i) e = Add(r, tiny) q = Div(r, e) y = Mul(s, q)
    n = Shape(x) f = Cast<to = 1>(n) h = Mul(f, k) z = Cast<to = 7>(h) }`;
  const model = await modelFrom(text);
  const expected = await runInOrt(model, feedsFor(text));
  const { kept } = await model.convertToFloat16();
  expect(kept.map(({ output, reason }) => `${output} ${reason}`).join()).toBe(
    "r delicate,m large,i large,s sensitive,e small,q small,h wholeNumbers",
  );
  expectSameResults(await runInOrt(model, feedsFor(text)), expected, 1e-4);
  expect(await halvedOperators(model)).toBe("Mul");
});

test("subgraphs are converted inside their own interface", async () => {
  const text = `g (float[2,3] x, bool c) => (float[2,3] y) <${weight("w", [3, 3])}> { r = Relu(x) y = If(c) <
    then_branch = t () => (float[2,3] a) { a = MatMul(r, w) }, else_branch = e () => (float[2,3] b) { b = Softmax(r) }> }`;
  const model = await modelFrom(text);
  const expected = await runInOrt(model, feedsFor(text));
  expect((await model.convertToFloat16()).changes.join()).toContain("Converted 2 nodes");
  expectSameResults(await runInOrt(model, feedsFor(text)), expected, 5e-3);
  await check("subgraph", model);
});
