// Which part of a graph is converted, and what is refused.
import { fromTensorFlow, type Model } from "onnxsmith";
import { supportedOperators } from "onnxsmith/tensorflow";
import { expect, test } from "vitest";
import { expectValid } from "../../support/judges.js";
import { convert, expectResults, operatorsOf } from "./conversion.js";
import { attr, DT, GraphWriter, int, nested, nodeDef } from "../../support/graph_writer.js";
import { map, sample } from "./reference.js";

const x = sample([2, 3]);

async function interfaceOf(...args: Parameters<typeof convert>) {
  const { inputs, outputs } = await (await convert(...args)).info();
  return [inputs, outputs].map((ports) => ports.map(({ name, dtype, shape }) => `${name} ${dtype}[${shape?.join()}]`));
}

function withPreprocessing(): GraphWriter {
  const g = new GraphWriter();
  g.named("decoded", "DecodeRaw", [g.input("file", [], DT.string)], { out_type: attr.type(DT.uint8) });
  g.named("features", "Mfcc", ["decoded"]);
  g.named("rows", "Reshape", ["features", g.ints([-1, 3])], { T: attr.type(DT.float) });
  g.named("y", "Neg", ["rows"]);
  return g;
}

test("inputs and outputs are found, and control edges and leftovers are dropped", async () => {
  const g = new GraphWriter();
  g.named("y", "Identity", ["halves:1", "^done", "^stripped"]);
  g.named("halves", "Split", [g.ints(1), g.input("x", [-1, 4])], { num_split: 2 });
  g.named("done", "NoOp", [`^${g.op("Assert", [g.op("Unheard", ["x"])])}`]);
  g.named("top", "TopKV2", ["x", g.ints(1)]);
  g.op("Identity", [g.scalar(1)]);
  g.input("labels", [-1]);
  expect(await interfaceOf(g)).toEqual([
    ["x:0 float32[unk__2,4]"],
    ["y:0 float32[unk__2,2]", "top:0 float32[unk__2,1]", "top:1 int32[unk__2,1]"],
  ]);
});

test("a cut takes its type and shape from the graph unless they are given", async () => {
  const g = withPreprocessing();
  expect((await interfaceOf(g, { inputs: ["rows"] }))[0]).toEqual(["rows:0 float32[unk__2,3]"]);
  expect(await interfaceOf(g, { inputs: ["features:0"], shapes: { features: ["N", 1, 3] } })).toEqual([
    ["features:0 float32[N,1,3]"],
    ["y:0 float32[N,3]"],
  ]);
  expect((await interfaceOf(g, { inputs: ["rows"], types: { rows: "float64" } }))[1]).toEqual([
    "y:0 float64[unk__2,3]",
  ]);
  await expectResults(g, { rows: x }, { y: map(x, (value) => -value), rows: x }, { inputs: ["rows"] });
});

test("a warning names the node that leaves an output's rank unknown", async () => {
  const g = new GraphWriter();
  g.named("y", "Neg", [g.named("tight", "Squeeze", [g.input("x", [-1, 1, 3])])]);
  g.named("flat", "Reshape", ["y", g.ints([-1])]);
  g.named("loose", "Neg", [g.input("any", null)]);
  const warningsOf = async (output: string, shapes = {}) => {
    const warnings: string[] = [];
    await convert(g, { outputs: [output], shapes, onWarning: (text) => warnings.push(text) });
    return warnings;
  };
  expect(await warningsOf("y")).toEqual([expect.stringMatching(/output 'y:0' is unknown.*Squeeze node 'tight'/)]);
  expect(await warningsOf("y", { x: [2, 1, 3] })).toEqual([]);
  expect(await warningsOf("flat")).toEqual([]);
  expect(await warningsOf("loose")).toEqual([expect.stringContaining("no rank for 'any:0'")]);
});

test("an input without a rank gets the one that its readers suggest", async () => {
  const g = new GraphWriter();
  const rows = g.op("MatMul", [g.op("Neg", [g.input("rows", null)]), g.floats(sample([3, 2]))]);
  g.named("y", "RealDiv", [rows, g.input("keep", null)]);
  g.named("z", "MaxPool", [g.input("image", null)], { ksize: [1, 2, 2, 1], strides: [1, 2, 2, 1], padding: "VALID" });
  const ranksOf = async (model: Model) => (await model.info()).inputs.map(({ shape }) => shape?.length);
  const model = await convert(g);
  expect(await ranksOf(model)).toEqual([2, 0, 4]);
  await expectValid(model);
  expect(await ranksOf(await convert(g, { outputs: ["y"], assumeRanks: false }))).toEqual([undefined, undefined]);
});

test("function calls are inlined, and recursion is refused", async () => {
  const g = new GraphWriter();
  const call = (name: string) => ({ f: attr.func(name) });
  g.function("square", ["a"], [nodeDef("product", "Mul", ["a", "a"])], "product:z:0");
  g.function(
    "fourth",
    ["a"],
    [nodeDef("one", "square", ["a"]), nodeDef("two", "PartitionedCall", ["one:y:0"], call("square"))],
    "two:output:0",
  );
  g.named("y", "StatefulPartitionedCall", [g.input("x", x.shape)], call("fourth"));
  await expectResults(g, { x }, { y: map(x, (value) => value ** 4) });
  g.function("forever", ["a"], [nodeDef("again", "forever", ["a"])], "again:y:0");
  g.op("forever", ["x"]);
  await expect(convert(g)).rejects.toThrow(/'forever' calls itself/);
});

test("a condition on Keras's learning phase is settled, unless that is fed", async () => {
  const g = new GraphWriter();
  g.named("phase", "PlaceholderWithDefault", [g.constant(DT.bool, [], int(11, 0))], {
    dtype: attr.type(DT.bool),
    shape: attr.shape([]),
  });
  g.named("either", "Switch", [g.input("x", x.shape), g.op("Identity", ["phase"])]);
  g.named("y", "Merge", [g.op("Unheard", ["either:1"]), g.op("Abs", ["either:0"])]);
  expect(await operatorsOf(await expectResults(g, { x }, { y: map(x, Math.abs) }))).toEqual(["Abs"]);
  await expect(convert(g, { inputs: ["phase"] })).rejects.toThrow(/control flow.*Switch node 'either'.*unroll=True/);
});

test("another opset gives the same results, and conversion is repeatable", async () => {
  const g = new GraphWriter();
  g.named("y", "Relu6", [g.op("Sum", [g.op("ExpandDims", [g.input("x", x.shape), g.ints(0)]), g.ints(0)])]);
  for (const opset of [11, 18]) await expectResults(g, { x }, { y: map(x, (value) => Math.max(value, 0)) }, { opset });
  expect(await (await convert(g)).toBytes()).toEqual(await (await convert(g)).toBytes());
});

test("one refusal lists every unsupported operator", async () => {
  await expect(convert(withPreprocessing())).rejects.toMatchObject({
    code: "UNSUPPORTED",
    message: expect.stringMatching(
      /2 unsupported operators:\n {2}DecodeRaw: 'decoded'\n {2}Mfcc: 'features'/,
    ) as string,
  });
});

test("a graph with variables is told from a frozen one", async () => {
  const g = new GraphWriter();
  g.op("Mul", [g.input("x", [2]), g.named("w", "VariableV2")]);
  await expect(convert(g)).rejects.toThrow(/has variables.*'w'.*convert_variables_to_constants_v2/);
});

test.each([
  [/SavedModel.*freeze/, Buffer.concat([int(1, 1), nested(2, nested(2, withPreprocessing().bytes() as Buffer))])],
  [/ONNX model already/, Buffer.concat([int(1, 8), nested(7, nested(2, "main"))])],
  [/text format/, Buffer.from('node {\n  name: "x"\n}\n')],
  [/cut short/, withPreprocessing().bytes().subarray(0, 40)],
  [/empty/, Buffer.alloc(0)],
])("a file that is no frozen graph is described: %s", async (message, bytes) => {
  await expect(fromTensorFlow(bytes)).rejects.toThrow(message);
});

test("wrong names, shapes and wiring are refused with the cause", async () => {
  const g = new GraphWriter();
  g.named("logits", "MatMul", [g.input("x", null), g.floats(sample([3, 2]))]);
  await expect(convert(g, { outputs: ["logit"] })).rejects.toThrow(/no node named 'logit'. Did you mean 'logits'/);
  await expect(convert(g, { outputs: ["logits:1"] })).rejects.toThrow(/has no output 1/);
  await expect(convert(g, { shapes: { logits: [2, 2] } })).rejects.toThrow(/not among the inputs/);
  await expect(convert(g, { shapes: { x: [2, 4] } })).rejects.toThrow(/MatMul node 'logits'/);
  g.named("loop", "Neg", [g.op("Neg", ["loop"])]);
  await expect(convert(g, { outputs: ["loop"] })).rejects.toMatchObject({ code: "CYCLE" });
});

test("no operator crashes on missing or unsuitable inputs", async () => {
  const codes = new Set<unknown>();
  for (const op of await supportedOperators()) {
    for (const count of [0, 1, 4]) {
      const g = new GraphWriter();
      const inputs = [g.input("x", [2, 0]), g.ints([-7, 3]), g.scalar(1), g.ints([])].slice(0, count);
      g.named("y", op, inputs);
      const converted = fromTensorFlow(g.bytes(), { outputs: ["y"], simplify: false });
      codes.add(
        await converted.then(
          (model) => model.close(),
          (error: { code: string }) => error.code,
        ),
      );
      expect([...codes], `${op} with ${count} inputs`).not.toContain("CRASHED");
      expect([...codes], `${op} with ${count} inputs`).not.toContain("INTERNAL");
    }
  }
  expect(codes).toContain("BAD_MODEL");
});
