import { expect, test } from "vitest";
import { expectEditKeepsResults, expectSameResults, floats, runInOrt } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";
import { checkerQueue, feedsFor, operatorsOf } from "../support/rewrites.js";

const check = checkerQueue();

const basic = `Add Sub Mul Div Sqrt Erf Exp Tanh Sigmoid Relu Clip Max Min Reshape Transpose Slice Concat Gather MatMul Conv
  ReduceMean ReduceSum ReduceMax`;
const words = (text: string) => text.split(/\s+/);
const list = (name: string, ...values: number[]) => `int64[${values.length}] ${name} = {${values.join()}}`;
const graph = (inputs: string, rank: number, constants: string, nodes: string) =>
  `g (${inputs}) => (float${rank > 0 ? `[${Array<string>(rank).fill("?").join()}]` : ""} y) <${constants}> { ${nodes} }`;
const tokens = (constants: string, nodes: string, rank = 3) => graph("float[N,S,6] x", rank, constants, nodes);
const einsum = (equation: string, ...shapes: string[]) =>
  graph(
    shapes.map((shape, index) => `float[${shape}] x${index}`).join(", "),
    equation.split("->")[1]!.replace("...", "xx").length,
    "",
    `y = Einsum<equation = "${equation}">(${shapes.map((_, index) => `x${index}`).join()})`,
  );
const attention = (inputs: string, rank: number, call: string) => graph(inputs, rank, "", `y = Attention${call}`);

// Name, model, the operators that are allowed, and the opset if it matters.
// prettier-ignore
const cases: [string, string, string?, number?][] = [
  ["LayerNormalization, by way of Pow", tokens(`${weight("s", [6])}, ${weight("b", [6], 2)}`, "y = LayerNormalization(x, s, b)")],
  ["Gelu with neither Tanh nor Sigmoid", tokens("", `y = Gelu<approximate = "tanh">(x)`), "Add Mul Div Exp", 20],
  ["HardSwish with only Relu's kin", tokens("", "y = HardSwish(x)"), "Add Mul Max Min"],
  ["Softmax of opset 11, which flattens", tokens("", "y = Softmax(x)"), basic, 11],
  ["BatchNormalization, whose roots are computed now", graph("float[N,3,S] x", 3, `${weight("s", [3])}, ${weight("m", [3], 2)}, float[3] v = {1,2,3}`, "y = BatchNormalization(x, s, m, m, v)"), "Mul Add"],
  ["Unsqueeze between dynamic axes", graph("float[N,S,T] x", 5, list("a", 0, 2), "y = Unsqueeze(x, a)")],
  ["Squeeze between dynamic axes", graph("float[1,N,1,S,T] x", 3, list("a", 0, -3), "y = Squeeze(x, a)")],
  ["Flatten of dynamic axes", graph("float[N,S,T,U] x", 2, "", "y = Flatten<axis = 2>(x)"), `${basic} Shape ReduceProd`],
  ["Split into unequal parts", tokens(list("s", 1, 2, 3), "a, b, c = Split<axis = -1>(x, s) y = Concat<axis = 2>(c, a)")],
  ["Split of a dynamic axis", tokens("", "a, b = Split<axis = 1, num_outputs = 2>(x) y = Concat<axis = 1>(b, a)"), `${basic} Shape`],
  ["Sum, Mean and Max of three", tokens("", "r = Relu(x) n = Neg(x) s = Sum(x, r, r) m = Mean(s, n, x) y = Max(m, n, r)")],
  ...[2, 5, -3, 0.5, -1.5].map((power): [string, string] => [`Pow to ${power}`, tokens(`float p = {${power}}`, "e = Exp(x) y = Pow(e, p)")]),
  ["Gemm with everything", graph("float[6,N] x", 2, `${weight("w", [3, 6])}, ${weight("c", [3], 2)}`, "y = Gemm<transA = 1, transB = 1, alpha = 2.0, beta = 0.5>(x, w, c)")],
  ["a global pool", graph("float[N,3,4,4] x", 4, "", "y = GlobalAveragePool(x)"), "ReduceSum Mul"],
  ["attention scores", einsum("bihd,bjhd->bhij", "N,S,3,4", "N,T,3,4")],
  ["two summed axes", einsum("bshd,hde->bse", "N,S,3,4", "3,4,2")],
  ["two dynamic summed axes", einsum("sbt,tsc->cb", "S,N,T", "T,S,3")],
  ["several free axes on both sides", einsum("abk,kcd->dacb", "N,3,4", "4,S,2")],
  ["an outer product", einsum("i,jk->jik", "N", "3,S")],
  ["a dot product", einsum("i,i->", "S", "S")],
  ["a matrix and a vector, with a sum", einsum("aij,j->i", "N,3,4", "4")],
  ["three operands and an ellipsis", einsum("...i,ij,...j->...", "N,S,3", "3,4", "N,S,4")],
  ["one operand", einsum("ijk->ki", "N,S,3")],
  ["causal Attention", attention("float[2,3,4,8] q, float[2,3,4,8] k, float[2,3,4,8] v", 4, "<is_causal = 1>(q, k, v)"), `${basic} Where Equal`, 23],
  ["Attention with grouped queries", attention("float[2,4,32] q, float[2,6,16] k, float[2,6,16] v", 3, "<q_num_heads = 4, kv_num_heads = 2>(q, k, v)"), `${basic} Where Equal`, 23],
  ["a branch", `g (float[3] x, bool c) => (float[3] y) { y = If(c) <then_branch = t () => (float[3] a) { a = Softmax(x) },
    else_branch = e () => (float[3] b) { b = Neg(x) }> }`, `${basic} If`],
  ["a function whose callers give an attribute", `<ir_version: 9, opset_import: ["": 18, "local": 1]>
    g (float[2,3] x) => (float[2,3] y) { a = local.F<k = 0>(x) y = local.F<k = 1>(a) }
    <domain: "local", opset_import: ["": 18]> F <k> (a) => (b) { n = Neg(a) b = Softmax<axis: int = @k>(n) }`],
];

test.each(cases.map(([name, text, allow = basic, opset = 18]) => ({ name, text, allow: words(allow), opset })))(
  "lower: $name",
  async ({ name, text, allow, opset }) => {
    const model = await modelFrom(text, { opset, ir: 10 });
    await expectEditKeepsResults(model, feedsFor(text), () => model.lower({ allow }));
    expect(words(await operatorsOf(model)).filter((opType) => !allow.includes(opType))).toEqual([]);
    await check(name, model);
    expect((await model.lower({ allow })).changes).toEqual([]);
  },
);

test("lowering leaves no litter", async () => {
  const nodes = "t = Transpose(x) p = Gemm<transA = 1, transB = 1>(t, w) u = Unsqueeze(p, a) y = Flatten<axis = 2>(u)";
  const model = await modelFrom(graph("float[N,6] x", 2, `${weight("w", [3, 6])}, ${list("a", 1)}`, nodes));
  await model.lower({ allow: words(basic) });
  expect(await operatorsOf(model)).toBe("MatMul");
});

test("an empty axis passes a lowered Unsqueeze", async () => {
  const model = await modelFrom(graph("float[N,S,T] x", 4, list("a", 1), "y = Unsqueeze(x, a)"));
  await expectEditKeepsResults(model, { x: floats([2, 0, 3]) }, () => model.lower({ allow: words(basic) }));
});

test("what cannot be lowered is named, with what its rules lack, and stays with `partial`", async () => {
  const model = await modelFrom(tokens("", "[soft] s = Softmax(x) [wave] w = Sin(s) y = Neg(w)"));
  const allow = words("Mul Sub Div ReduceMax ReduceSum");
  await expect(model.lower({ allow })).rejects.toThrow(/'wave'.*No rule spells it out[^]*'soft'.*Its rules need Exp/);
  const { left, warnings } = await model.lower({ allow, partial: true });
  expect(left.map(({ opType }) => opType)).toEqual(["Sin", "Softmax"]);
  expect(warnings).toHaveLength(2);
  expect(await operatorsOf(model)).toBe("Mul Sin Softmax");
  await expect(model.lower({})).rejects.toThrow("Say what to lower to");
});

test("an approximation is used only when asked for, and is reported with its error", async () => {
  const text = tokens("", "y = Gelu(x)");
  const model = await modelFrom(text, { opset: 20 });
  const expected = await runInOrt(model, feedsFor(text));
  const allow = words("Add Mul Div Tanh");
  await expect(model.lower({ allow })).rejects.toThrow("Set approximate");
  const { warnings } = await model.lower({ allow, approximate: true });
  expect(warnings).toEqual([expect.stringMatching(/1 Erf node.*at most (0.0004|4e-04)/)]);
  expectSameResults(await runInOrt(model, feedsFor(text)), expected, 4e-4);
  await model.undo();
  expect((await model.lower({ allow: [...allow, "Erf"], approximate: true })).warnings).toEqual([]);
});

test("a named target gets the opset that its kernels have, and then passes the check", async () => {
  const text = graph("float[2,3,4,4] x", 4, "", "m = Mish(x) y = MaxPool<kernel_shape = [2,2]>(m)");
  const model = await modelFrom(text, { opset: 22, ir: 10 });
  expect((await model.check({ target: "webgpu" })).ok).toBe(false);
  await expectEditKeepsResults(model, feedsFor(text), () => model.lower({ target: "webgpu" }));
  expect((await model.check({ target: "webgpu" })).ok).toBe(true);
});

test("a default that the user may override is not built in", async () => {
  const nodes = "a, b = Split<axis = 2>(x, s) y = Neg(a)";
  const model = await modelFrom(graph("float[N,S,6] x, int64[2] s", 3, list("s", 2, 4), nodes));
  await model.lower({ allow: words(basic) });
  await model.setConstant({ name: "s", values: [5, 1] });
  expect((await runInOrt(model, { x: floats([1, 1, 6]) })).y!.dims).toEqual([1, 1, 5]);
});
