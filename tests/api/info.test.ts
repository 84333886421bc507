import { expect, test } from "vitest";
import { python } from "../support/judges.js";
import { modelFrom, weight } from "../support/models.js";

const classifier = `g (float[N,3,8,8] image, float[4] bias = {1, 2, 3, 0.1}) => (float[N,10] scores)
  <${weight("kernel", [4, 3, 3, 3])}, ${weight("dense", [144, 10])}, float[N,4,6,6] features> {
  [conv] features = Conv(image, kernel, bias)
  shape = Constant<value = int64[2] {-1, 144}>()
  flat = Reshape(features, shape)
  scores = MatMul(flat, dense)
}`;

test("info counts parameters, operators and costs", async () => {
  const info = await (await modelFrom(classifier)).info({ symbols: { N: 2 }, perNode: true });
  expect(info).toMatchObject({
    nodeCount: 4,
    parameterCount: 4 + 108 + 1440 + 2,
    inputs: [{ name: "image", dtype: "float32", shape: ["N", 3, 8, 8] }],
    inputsWithInitializer: [{ name: "bias" }],
    symbols: [
      {
        name: "N",
        uses: [
          { value: "image", axis: 0 },
          { value: "scores", axis: 0 },
        ],
      },
    ],
    costs: {
      macs: 2 * (144 * 27 + 1440),
      activationBytes: 2 * 4 * (144 + 144 + 10),
      peakActivationBytes: 2 * 4 * (192 + 144),
      incompleteNodes: 0,
    },
  });
  expect(info.costs?.nodes?.[0]).toMatchObject({ name: "conv", parameters: 112, macs: 2 * 144 * 27, complete: true });
  expect(info.operators.find(({ opType }) => opType === "MatMul")).toMatchObject({
    count: 1,
    parameters: 1440,
    macs: 2880,
  });
});

test("sizes in the file are those that protobuf gives", async () => {
  const model = await modelFrom(classifier);
  const info = await model.info({ statistics: false, costs: false });
  const code =
    "g = onnx.load_from_string(sys.stdin.buffer.read()).graph\nprint([x.ByteSize() for x in [*g.input, *g.initializer, *g.value_info]])";
  const rows = [...info.inputs, ...info.inputsWithInitializer, ...info.initializers, ...info.valueInfos];
  expect(rows.map(({ sizeInFile }) => sizeInFile)).toEqual(JSON.parse(python(code, { input: await model.toBytes() })));
  expect(info.costs).toBeUndefined();
  expect(info.initializers.filter(({ statistics }) => statistics)).toEqual([]);
});

test("a symbol that is a sum of others follows from them", async () => {
  const model = await modelFrom('g (float[P] past, float[S] fresh, float["P + S"] mask) => (y) { y = Neg(mask) }');
  const { costs } = await model.info({ symbols: { P: 7, S: 3 } });
  expect(costs).toMatchObject({
    activationBytes: 40,
    symbols: [{ size: 7 }, { size: 3 }, { name: "P + S", size: 10 }],
  });
});

test("a symbol that no input has is refused", async () => {
  await expect((await modelFrom(classifier)).info({ symbols: { batch: 2 } })).rejects.toThrow("'batch'");
});

test.each([
  ["grouped Conv", "(float[1,4,5,5] x, float[6,2,3,3] w) => (y) { y = Conv<group = 2>(x, w) }", 54 * 18],
  ["ConvTranspose", "(float[1,4,5,5] x, float[4,3,2,2] w) => (y) { y = ConvTranspose(x, w) }", 100 * 12],
  ["Gemm", "(float[7,2] x, float[7,3] w) => (y) { y = Gemm<transA = 1>(x, w) }", 42],
  ["batched MatMul", "(float[5,1,2,7] x, float[4,7,3] w) => (y) { y = MatMul(x, w) }", 20 * 42],
  [
    "Einsum",
    '(float[5,4,2,7] x, float[5,4,7,3] w) => (y) { y = Einsum<equation = "...ij,...jk->...ik">(x, w) }',
    20 * 42,
  ],
  [
    "LSTM",
    "(float[9,2,3] x, float[1,20,3] w, float[1,20,5] r) => (y) { y = LSTM<hidden_size = 5>(x, w, r) }",
    18 * 160,
  ],
  [
    "Attention",
    "(float[1,2,3,4] q, float[1,2,5,4] k, float[1,2,5,6] v) => (y) { y = Attention(q, k, v) }",
    2 * 3 * 5 * (4 + 6),
  ],
  [
    "If",
    "(bool c, float[3,3] x) => (y) { y = If(c) <then_branch = t () => (a) { a = MatMul(x, x) }, else_branch = e () => (b) { h = MatMul(x, x) b = MatMul(h, x) }> }",
    54,
  ],
  [
    "Loop",
    '(float[3,3] x) => (y) <int64 n = {5}> { y = Loop(n, "") <body = b (int64 i, bool c) => (bool d, s) { d = Identity(c) s = MatMul(x, x) }> }',
    135,
  ],
  [
    "functions",
    '(float[2,2] x, float[3,3] z) => (y, v) { y = local.Square(x) v = local.Square(z) } <domain: "local", opset_import: ["": 23]> Square (a) => (b) { b = MatMul(a, a) }',
    8 + 27,
  ],
])("the multiply-accumulates of %s", async (_, graph, macs) => {
  const model = await modelFrom(`<ir_version: 11, opset_import: ["": 23, "local": 1]> g ${graph}`);
  expect((await model.info()).costs?.macs).toBe(macs);
});

test("costs behind an unknown shape are marked as lower bounds", async () => {
  const model = await modelFrom("g (float[4] x) => (int64[1,?] y) { y = NonZero(x) }");
  expect((await model.info()).costs?.incompleteNodes).toBe(1);
  expect((await model.infoMarkdown()).text).toContain("lower bounds");
});

test("the tables are laid out as OnnxSharp's", async () => {
  const model = await modelFrom(
    `g (float[1,1,28,28] Input3, seq(float[]) list, map(int64, float) table, optional(bool) maybe, bare) => (float8e4m3fn[N,?] y)
    <int64[2] shape = {1, 256}, float[5] w = {-0.7595, 0, 0, 1.186, -inf}> { y = Cast<to = 17>(Input3) }`,
    { opset: 19 },
  );
  expect((await model.infoMarkdown()).text.split("\n\n## Model\n")[0]).toBe(`## Inputs without Initializer
### Tensors
|Name  |Type      |ElemType|Shape    |SizeInFile|
|:-----|:---------|:-------|--------:|---------:|
|Input3|TensorType|Float   |1x1x28x28|        32|
### Sequences
|Name|Type        |ElemType  |SizeInFile|
|:---|:-----------|:---------|:---------|
|list|SequenceType|TensorType|16        |
### Maps
|Name |Type   |KeyType|ValueType |SizeInFile|
|:----|:------|:------|:---------|:---------|
|table|MapType|Int64  |TensorType|21        |
### Nones
|Name|Type|SizeInFile|
|:---|:---|:---------|
|bare|None|6         |
### Optionals
|Name |Type        |ElemType  |SizeInFile|
|:----|:-----------|:---------|:---------|
|maybe|OptionalType|TensorType|19        |

## Outputs
### Tensors
|Name|Type      |ElemType    |Shape|SizeInFile|
|:---|:---------|:-----------|----:|---------:|
|y   |TensorType|Float8E4M3Fn|  Nx?|        18|

## Inputs with Initializer

## Initializers (Parameters etc.)
|Name |DataType|Dims|Π(Dims)|[v0,v1..vN] \\| (Min,Mean,Max)                |SizeInFile|
|:----|:-------|---:|------:|--------------------------------------------:|---------:|
|shape|Int64   |   2|      2|                                      [1,256]|        16|
|w    |Float   |   5|      5|(-7.595E-001,1.066E-001,1.186E+000) and 1 Inf|        29|

## Value Infos`);
});

test.each([
  ["a|b\n\x1b[31m", "a\\|b\\n\\x1b[31m"],
  ["<img src=x>", "\\<img src=x>"],
  ["[x](y) *z* `c`", "\\[x](y) \\*z\\* \\`c\\`"],
  ["_x_", "\\_x\\_"],
  ["/layer.0/_inner_name:0", "/layer.0/_inner_name:0"],
])("the name %j stays text in the tables", async (name, cell) => {
  const model = await modelFrom(`g (float[1] "${name}") => (float[1] y) { y = Relu("${name}") }`);
  expect((await model.infoMarkdown()).text).toContain(`\n|${cell}`);
});
