import { describe, expect, test } from "vitest";
import { expectSameResults, floats } from "../support/judges.js";
import { modelFrom } from "../support/models.js";
import {
  expectRefusal,
  flag,
  numbers,
  opTypes,
  runnerWithChecker,
  withFunction,
  withIf,
  withLoop,
} from "../support/surgery.js";

const run = runnerWithChecker();
const x = floats([3], [1, -2, 3]);
const z = floats([3], [10, 20, 30]);
const chain = `g (float[3] x) => (float[3] y) <float[3] w = {1, 2, 3}, int64 two = {2}> {
  [relu] a = Relu(x)  [scale] b = Mul(w, a)  [neg] y = Neg(b)
}`;

describe("queries", () => {
  test("nodes are found by name, operator, producer and consumer, in subgraphs too", async () => {
    const model = await modelFrom(withIf);
    const names = async (query: object): Promise<string[]> => (await model.findNodes(query)).nodes.map((n) => n.name);
    expect(await names({ name: "neg" })).toEqual(["neg"]);
    expect(await names({ namePattern: "*e*", scope: "yes" })).toEqual(["neg", "twice"]);
    expect(await names({ opType: "Abs" })).toEqual(["abs"]);
    expect(await names({ produces: "minus" })).toEqual(["neg"]);
    expect(await names({ reads: "hidden" })).toEqual(["neg", "abs"]);
    expect(await names({ opType: "Conv" })).toEqual([]);
  });

  test("a value has its inferred type and each read with its index", async () => {
    const value = await (await modelFrom(withIf)).getValue({ name: "minus" });
    expect(value).toMatchObject({
      dtype: "float32",
      shape: [3],
      isConstant: false,
      producer: { node: { name: "neg" } },
    });
    expect(value.consumers.map(({ node, index }) => [node.name, index])).toEqual([
      ["twice", 0],
      ["twice", 1],
    ]);
    expect(await (await modelFrom(withFunction)).getValue({ name: "inner" })).toMatchObject({ type: "float32[3]" });
  });

  test("each listed scope can be given back", async () => {
    const model = await modelFrom(withIf);
    const { scopes } = await model.listScopes();
    expect(scopes.map(({ name }) => name)).toEqual(["g", "yes", "no"]);
    expect((await model.findNodes({ scope: scopes[2]!.scope })).nodes).toMatchObject([{ name: "abs" }]);
  });

  test("operators and schemas follow the model's opset", async () => {
    const model = await modelFrom(chain, { opset: 11 });
    const listed = (await model.listOperators()).operators.map(({ opType }) => opType);
    expect([listed.includes("Range"), listed.includes("Einsum"), listed.includes("Upsample")]).toEqual([
      true,
      false,
      false,
    ]);
    const schema = await model.getOperator({ opType: "Gemm" });
    expect(schema.inputs.map(({ option }) => option)).toEqual(["single", "single", "optional"]);
    expect(schema.attributes[0]).toEqual({ name: "alpha", type: "float", required: false, default: 1 });
  });
});

describe("new nodes", () => {
  test("attributes take the schema's type", async () => {
    const model = await modelFrom(chain);
    await model.addNode({ opType: "LeakyRelu", inputs: ["x"], outputs: ["leak"], attributes: { alpha: 2 } });
    await model.addNode({ opType: "Cast", inputs: ["leak"], outputs: ["whole"], attributes: { to: "int32" } });
    await model.addOutput({ name: "whole" });
    const { whole } = await run(model, { x });
    expect([whole!.type, numbers(whole)]).toEqual(["int32", [1, -4, 3]]);
  });

  test.each([
    [{ opType: "Rellu", inputs: ["x"] }, "NOT_FOUND", "Did you mean 'Relu'"],
    [{ opType: "Gelu", inputs: ["x"] }, "UNSUPPORTED", "needs opset 20"],
    [{ opType: "Add", inputs: ["x"] }, "BAD_ARGUMENT", "has 1 input"],
    [{ opType: "Add", inputs: ["x", ""] }, "BAD_ARGUMENT", "'B'"],
    [{ opType: "Add", inputs: ["b", "two"] }, "TYPE_MISMATCH", "'two' is int64"],
    [{ opType: "Not", inputs: ["y"] }, "TYPE_MISMATCH", "float32"],
    [{ opType: "Concat", inputs: ["x"] }, "BAD_ARGUMENT", "'axis'"],
    [{ opType: "Concat", inputs: ["x"], attributes: { axis: 0.5 } }, "BAD_VALUE", "'axis'"],
    [{ opType: "Elu", inputs: ["x"], attributes: { alpa: 1 } }, "BAD_ARGUMENT", "Did you mean 'alpha'"],
    [{ opType: "Relu", inputs: ["q"] }, "NOT_FOUND", "'q'"],
    [{ opType: "Relu", inputs: ["x"], outputs: ["a"] }, "NAME_TAKEN", "'a'"],
    [{ opType: "Relu", inputs: ["x"], name: "neg" }, "NAME_TAKEN", "'neg'"],
  ])("%j is refused", async (node, code, naming) => {
    const model = await modelFrom(chain);
    await expectRefusal(model, () => model.addNode(node), code, naming);
  });

  test("a custom domain is imported, also into a function", async () => {
    const model = await modelFrom(withFunction);
    await model.insertNode({ after: "leak", opType: "QuickGelu", domain: "com.microsoft", attributes: { alpha: 0.5 } });
    expect(numbers((await run(model, { x, z })).y)[0]).toBeCloseTo(1 / (1 + Math.exp(-0.5)) - 10, 5);
  });

  test("makeNode keeps nothing", async () => {
    const model = await modelFrom(chain);
    const before = await model.toBytes();
    const made = await model.makeNode({
      opType: "Split",
      inputs: ["x"],
      outputCount: 3,
      attributes: { num_outputs: "3" },
    });
    expect([made.outputs.length, made.attributes]).toEqual([3, { num_outputs: 3 }]);
    expect(await model.toBytes()).toEqual(before);
  });

  test("an inserted node serves subgraphs, or one reader, and outputs keep their names", async () => {
    const model = await modelFrom(withIf);
    await model.insertNode({ after: "relu", opType: "Add", inputs: ["x"] });
    await model.insertNode({ before: "abs", opType: "Sub", inputs: ["x"] });
    const { outputs } = await model.insertNode({ after: "choose", opType: "Sub", inputs: ["x", "y"] });
    expect(outputs).toEqual(["y"]);
    expect(numbers((await run(model, { x, flag: flag(true) })).y)).toEqual([5, -6, 15]);
    expect(numbers((await run(model, { x, flag: flag(false) })).y)).toEqual([0, -2, 0]);
  });

  test("an insertion that changes the shape refreshes the output", async () => {
    const model = await modelFrom(chain);
    await model.insertNode({ on: "x", opType: "Flatten", attributes: { axis: 0 } });
    expect((await run(model, { x })).y!.dims).toEqual([1, 3]);
  });

  test("replacements are chained, and the last takes over the outputs", async () => {
    const model = await modelFrom(withLoop);
    await model.replaceNode({ node: "shift", with: [{ opType: "Mul" }, "Neg"] });
    await model.replaceNode({ node: "double", with: "Abs" });
    expect(await model.getNode({ node: "double" })).toMatchObject({ opType: "Abs", outputs: ["doubled"] });
    expect(numbers((await run(model, { x })).y)).toEqual([-1, 8, -27]);
  });
});

describe("removing nodes", () => {
  test("the data input is the one that is no constant, and outputs keep their names", async () => {
    const model = await modelFrom(chain);
    const { changes } = await model.removeNodes({ nodes: ["neg", "scale"] });
    expect(changes.join()).toContain("Nothing reads 'w'");
    expect(await opTypes(model)).toEqual(["Relu"]);
    expect(numbers((await run(model, { x })).y)).toEqual([1, 0, 3]);
  });

  test("a branch that would pass an outer value on gets an Identity", async () => {
    const model = await modelFrom(withIf);
    await model.removeNodes({ nodes: ["abs", "relu"] });
    expect(numbers((await run(model, { x, flag: flag(false) })).y)).toEqual([1, -2, 3]);
  });

  test("two data inputs are ambiguous until one is chosen", async () => {
    const model = await modelFrom(withFunction);
    await expectRefusal(model, () => model.removeNodes({ nodes: ["minus"] }), "AMBIGUOUS", "1 for 'q'");
    await model.removeNodes({ nodes: ["minus"], input: 1, prune: true });
    expect(await opTypes(model)).toEqual(["Mix", "Identity"]);
    expect(numbers((await run(model, { x, z })).y)).toEqual([10, 20, 30]);
  });

  test("a further output that is read stops it", async () => {
    const model = await modelFrom("g (float[3] x) => (float[3] y, bool[3] mask) { [drop] y, mask = Dropout(x) }");
    await expectRefusal(model, () => model.removeNodes({ nodes: ["drop"] }), "AMBIGUOUS", "'mask'");
  });

  test("without reconnecting a read result is refused, unless the model is cut there", async () => {
    const model = await modelFrom(chain);
    await expectRefusal(
      model,
      () => model.removeNodes({ nodes: ["scale"], reconnect: false }),
      "VALUE_IN_USE",
      "'neg'",
    );
    await model.removeNodes({ nodes: ["scale"], cut: true });
    const { a, y } = await run(model, { x, b: z });
    expect([numbers(a), numbers(y)]).toEqual([
      [1, 0, 3],
      [-10, -20, -30],
    ]);
  });
});

describe("connecting", () => {
  test("a link that points backward reorders the nodes, and a cycle is refused", async () => {
    const model = await modelFrom(chain);
    await expectRefusal(model, () => model.connect({ from: "neg", to: "relu" }), "CYCLE", "relu");
    await expectRefusal(
      model,
      () => model.connect({ value: "x", to: "relu", toInput: 1 }),
      "BAD_ARGUMENT",
      "no input 1",
    );
    await model.addNode({ name: "late", opType: "Abs", inputs: ["x"] });
    await model.connect({ from: "late", to: "relu" });
    expect(numbers((await run(model, { x })).y)).toEqual([-1, -4, -9]);
  });

  test("a branch cannot read its sibling's values", async () => {
    const model = await modelFrom(withIf);
    await expectRefusal(model, () => model.connect({ from: "neg", to: "abs" }), "BAD_ARGUMENT", "'minus'");
    await model.connectOutput({ name: "b", value: "x" });
    expect(numbers((await run(model, { x, flag: flag(false) })).y)).toEqual([1, -2, 3]);
  });

  test("optional slots are filled and emptied", async () => {
    const model = await modelFrom("g (float[3] x) => (float[3] y) <float one = {1}> { [clip] y = Clip(x) }");
    const before = await model.toBytes();
    await model.connect({ value: "one", to: "clip", toInput: 2 });
    expect(numbers((await run(model, { x })).y)).toEqual([1, -2, 1]);
    await expectRefusal(model, () => model.disconnect({ node: "clip", input: 0 }), "VALUE_IN_USE", "'clip'");
    await model.disconnect({ node: "clip", input: 2 });
    expect(await model.toBytes()).toEqual(before);
  });
});

describe("attributes", () => {
  test("every kind is set, read back and removed", async () => {
    const model = await modelFrom(chain);
    await model.addNode({ name: "custom", opType: "Anything", domain: "example" });
    const before = await model.toBytes();
    const tensor = { dtype: "int8", shape: [2], values: [1, -1] };
    const sparse = { dtype: "float32", shape: [2, 2], values: [0.5], indices: [3] };
    const plain = {
      i: 2n ** 60n,
      f: 0.1,
      s: "é",
      is: [1, 2],
      fs: [1, 2.5],
      ss: ["a", "b,c"],
      t: tensor,
      ts: [tensor],
      sparse,
      sparses: [sparse],
    };
    for (const [name, value] of Object.entries(plain)) await model.setAttribute({ node: "custom", name, value });
    await model.setAttribute({ node: "custom", name: "tp", type: "type_proto", value: "seq(float[N])" });
    await model.setAttribute({
      node: "custom",
      name: "gs",
      type: "graphs",
      value: ["b () => (float[3] r) { r = Abs(x) }"],
    });
    const { attributes } = await model.getNode({ node: "custom" });
    expect(attributes).toMatchObject({ ...plain, tp: "sequence<float32[N]>", gs: [{ nodeCount: 1 }] });
    for (const name of Object.keys(attributes)) await model.setAttribute({ node: "custom", name, value: null });
    expect(await model.toBytes()).toEqual(before);
  });

  test("a branch is replaced by ONNX text, whose names give way to those around it", async () => {
    const model = await modelFrom(withIf);
    const set = (value: string): Promise<unknown> => model.setAttribute({ node: "choose", name: "else_branch", value });
    await expectRefusal(model, () => set("e () => (float[3] r) { r = Neg(missing) }"), "NOT_FOUND", "'missing'");
    await expectRefusal(model, () => set("e () => (float[3] r) { r = Neg("), "BAD_VALUE", "text syntax");
    await set("e () => (float[3] r) { hidden = Neg(x)  r = Relu(hidden) }");
    expect(numbers((await run(model, { x, flag: flag(false) })).y)).toEqual([0, 2, 0]);
  });

  test("a function's attribute takes its type from the body, and can be referred to", async () => {
    const model = await modelFrom(withFunction);
    await model.setAttribute({ node: "call", name: "slope", value: 3 });
    await model.insertNode({ after: "leak", opType: "LeakyRelu", attributes: { alpha: { ref: "slope" } } });
    expect(numbers((await run(model, { x, z })).y)).toEqual([-9, -38, -27]);
  });

  test("a required attribute stays", async () => {
    const model = await modelFrom("g (float[3] x) => (float[6] y) { [join] y = Concat<axis = 0>(x, x) }");
    await expectRefusal(model, () => model.removeAttribute({ node: "join", name: "axis" }), "BAD_ARGUMENT", "'axis'");
  });
});

describe("names", () => {
  test("unnamed and duplicate nodes get names, and the others keep theirs", async () => {
    const model = await modelFrom(
      "g (float[3] x) => (float[3] y) { a = Neg(x) [Neg_0] b = Abs(a) [n] c = Neg(b) [n] y = Neg(c) }",
    );
    await expectRefusal(model, () => model.renameNode({ node: { output: "a" }, to: "n" }), "NAME_TAKEN", "'n'");
    await model.nameNodes();
    expect((await model.findNodes()).nodes.map(({ name }) => name)).toEqual(["Neg_1", "Neg_0", "n", "Neg_2"]);
    await model.renameNodeOutput({ node: "n", to: "third" });
    expect((await model.getNode({ node: "Neg_2" })).inputs).toEqual(["third"]);
  });

  test("a prefix reaches every scope, also where a prefixed name exists already", async () => {
    const model = await modelFrom(withIf.replaceAll("minus", "p_hidden"));
    const expected = await run(model, { x, flag: flag(true) });
    await model.prefixNames({ prefix: "p_" });
    expect(await model.getNode({ node: "p_neg" })).toMatchObject({ inputs: ["p_hidden"], outputs: ["p_p_hidden"] });
    expectSameResults({ y: (await run(model, { p_x: x, p_flag: flag(true) })).p_y! }, expected);
  });

  test("a prefix parts Constants that share a name, and their readers keep the last", async () => {
    const model = await modelFrom(`g (float[3] x) => (float[3] y) {
      c = Constant<value_float = 1.0>()  c = Constant<value_float = 2.0>()  y = Mul(x, c)
    }`);
    await model.prefixNames({ prefix: "p/", kinds: ["values"] });
    expect(numbers((await run(model, { x })).y)).toEqual([2, -4, 6]);
  });

  test("only the chosen kinds are prefixed", async () => {
    const model = await modelFrom(chain);
    await model.prefixNames({ prefix: "m/", kinds: ["initializers"] });
    expect(await model.getNode({ node: "scale" })).toMatchObject({ inputs: ["m/w", "a"], outputs: ["b"] });
  });
});

test("edits that cannot change shapes keep the sizes that only the exporter knew", async () => {
  const model = await modelFrom(`g (float[N] x) => (int64[1,4] y) <float gain = {2}> {
    scaled = Mul(x, gain)  [leak] a = LeakyRelu(scaled)  [drop] b = Dropout(a)  y = NonZero(b)
  }`);
  await model.setConstant({ name: "gain", values: 3 });
  await model.setAttribute({ node: "leak", name: "alpha", value: 0.2 });
  await model.replaceNode({ node: "leak", with: "Tanh" });
  await model.insertNode({ after: "leak", opType: "Relu" });
  await model.removeNodes({ nodes: ["drop"] });
  await model.insertTransposePair({ node: "leak", permBefore: [0] });
  expect((await model.info()).outputs[0]!.shape).toEqual([1, 4]);
});
