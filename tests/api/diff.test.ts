import { diff, type DiffOptions, type DiffResult } from "onnxsmith";
import { expect, test } from "vitest";
import { modelFrom, weight } from "../support/models.js";

async function diffOf(a: string, b: string, options?: DiffOptions): Promise<DiffResult> {
  return diff(await modelFrom(a), await modelFrom(b), options);
}

const changesOf = ({ nodes }: DiffResult): string[] => nodes.map(({ change, a, b }) => `${change} ${(a ?? b)?.opType}`);

/** Numbers its names as exporters do, so that one more node shifts all that follow. */
function numbered(ops: string[]): string {
  const nodes = ops.map((op, index) => {
    const [input, output] = [index === 0 ? "x" : `v${index}`, index + 1 === ops.length ? "y" : `v${index + 1}`];
    return `[n${index}] ${output} = ${op}(${input})`;
  });
  return `g (float[3] x) => (float[3] y) { ${nodes.join("\n")} }`;
}

test("equal models do not differ, whatever the order of their nodes", async () => {
  const inOrder = (nodes: string[]): string => `g (float[3] x) => (float[3] y) { ${nodes.join("\n")} }`;
  const nodes = ["a = Relu(x)", "b = Relu(x)", "y = Sub(a, b)"];
  expect(await diffOf(inOrder(nodes), inOrder([...nodes].reverse()))).toMatchObject({ equal: true, nodes: [] });
  const swapped = await diffOf(inOrder(nodes), inOrder([...nodes.slice(0, 2), "y = Sub(b, a)"]));
  expect(swapped.nodes[0]?.details).toEqual(["input 0: 'a' -> 'b'", "input 1: 'b' -> 'a'"]);
});

test("reordered inputs change the interface and no node", async () => {
  const model = (inputs: string): string => `g (${inputs}) => (float y) { a = Neg(p)  b = Neg(q)  y = Sub(a, b) }`;
  expect(await diffOf(model("float p, float q"), model("float q, float p"))).toMatchObject({
    nodes: [],
    interface: [{ field: "order of inputs", a: "p, q", b: "q, p" }],
  });
});

test("one inserted node is found though it shifts every later name", async () => {
  const ops = ["Relu", "Neg", "Relu", "Neg", "Relu", "Neg", "Relu"];
  const inserted = [...ops.slice(0, 2), "Tanh", ...ops.slice(2)];
  expect(changesOf(await diffOf(numbered(ops), numbered(inserted), { ignoreNames: true }))).toEqual([
    "changed Relu",
    "added Tanh",
  ]);
  expect(changesOf(await diffOf(numbered(inserted), numbered(ops)))).toContain("renamed Neg");
});

test("attributes, operators, the interface and metadata are reported", async () => {
  const result = await diffOf(
    `g (float[1,3] x) => (float[1,3] y) { a = LeakyRelu<alpha = 0.1>(x)  y = Neg(a) }`,
    `<ir_version: 9, opset_import: ["": 19]> g (float[N,3] x) => (float[1,3] y) { a = LeakyRelu<alpha = 0.2>(x)  y = Abs(a) }`,
  );
  expect(result.nodes.map(({ details }) => details)).toEqual([["alpha: 0.1 -> 0.2"], ["operator: Neg -> Abs"]]);
  expect(result.interface).toEqual([{ change: "changed", field: "input 'x'", a: "float32[1,3]", b: "float32[N,3]" }]);
  expect(result.metadata).toEqual([{ change: "changed", field: "opset", a: "18", b: "19" }]);
});

test("outputs that trade their names differ even if names are ignored", async () => {
  const model = (first: string, second: string): string =>
    `g (float[3] x) => (float[3] p, float[3] q) { ${first} = Relu(x)  ${second} = Neg(x) }`;
  expect((await diffOf(model("p", "q"), model("q", "p"), { ignoreNames: true })).equal).toBe(false);
});

test("a change inside a branch marks the branch's node too", async () => {
  const branching = (value: number): string => `g (bool c) => (float y) { y = If(c) <
    then_branch = t () => (float a) { a = Constant<value = float {${value}}>() },
    else_branch = e () => (float b) { b = Constant<value = float {0}>() }> }`;
  const result = await diffOf(branching(1), branching(3));
  expect(changesOf(result)).toEqual(["changed Constant", "changed If"]);
  expect(result.weights).toMatchObject([{ a: "a", largestDifference: 2 }]);
});

test("one element of a large weight is found, past the first piece", async () => {
  const text = `g (float[1] x) => (float[N] y) <${weight("w", [1])}> { y = Add(x, w) }`;
  const [a, b] = [await modelFrom(text), await modelFrom(text)];
  const values = new Float32Array(200_000);
  await a.setConstant({ name: "w", values, shape: [values.length] });
  values[199_998] = -0.25;
  await b.setConstant({ name: "w", values, shape: [values.length] });
  expect((await diff(a, b)).weights).toMatchObject([
    { change: "changed", differingElements: 1, largestDifference: 0.25 },
  ]);
});

test("integers beyond 2^53 are compared exactly", async () => {
  const adding = (number: string): string => `g (int64 x) => (int64 y) <int64 w = {${number}}> { y = Add(x, w) }`;
  const { weights } = await diffOf(adding("9007199254740992"), adding("9007199254740993"));
  expect(weights).toMatchObject([{ differingElements: 1, largestDifference: 1 }]);
});

test("ids are those of the open models, also after an edit", async () => {
  const [a, b] = [
    await modelFrom(numbered(["Relu", "Neg"])),
    await modelFrom(numbered(["Tanh", "Relu", "Abs", "Neg"])),
  ];
  await b.extract({ inputs: ["v1"] });
  const { parts } = await b.previewSplit({ parts: 3 });
  expect((await diff(a, b)).nodes.find(({ change }) => change === "added")?.b?.id).toBe(parts[1]?.nodeIds[0]);
});

test("300 renamed nodes and their renamed ports are renames, and nothing else", async () => {
  const nodes = Array.from({ length: 300 }, (_, index) => {
    const made = index % 3 === 0 ? `Mul(v${index}, w)` : index % 3 === 1 ? `Relu(v${index})` : `Add(v${index}, v0)`;
    return `[n${index}] v${index + 1} = ${made}`;
  });
  const text = `g (float[3] v0) => (float[3] v300) <${weight("w", [3])}> { ${nodes.join("\n")} }`;
  const [before, after] = [await modelFrom(text), await modelFrom(text)];
  await after.prefixNames({ prefix: "p_", kinds: ["nodes", "values", "initializers"] });
  expect((await diff(before, after, { ignoreNames: true })).equal).toBe(true);
  await after.prefixNames({ prefix: "q_" });
  const result = await diff(before, after);
  expect(result).toMatchObject({ equal: false, onlyNames: true, text: expect.stringContaining("Nodes: 300 renamed.") });
  expect(result.interface).toEqual([
    { change: "renamed", field: "input", a: "v0", b: "q_v0" },
    { change: "renamed", field: "output", a: "v300", b: "q_v300" },
  ]);
  await after.insertNode({ after: "q_p_n7", opType: "Neg" });
  expect((await diff(before, after)).onlyNames).toBe(false);
});
