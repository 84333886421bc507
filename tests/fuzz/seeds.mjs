// Starting inputs for each fuzz target.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { operations } from "onnxsmith";
import { supportedOperators } from "onnxsmith/tensorflow";
import { backendTests, toolchain } from "../../scripts/lib/toolchain.mjs";

const tensorFlowOperators = await supportedOperators();

const python = (code) => JSON.parse(execFileSync(toolchain.python, ["-c", code], { maxBuffer: 1 << 28 }).toString());

/** One small backend test model for each operator name. */
function backendPaths() {
  const folder = join(backendTests(), "node");
  const paths = new Map(
    readdirSync(folder)
      .reverse()
      .map((name) => [name.split("_")[1], join(folder, name, "model.onnx")]),
  );
  return [...paths.values()].filter((path) => readFileSync(path).length < 3000);
}

function recipes() {
  const examples = {
    boolean: true,
    integer: 1,
    number: 0.5,
    string: "z",
    integers: [0, 2, 1],
    strings: ["a"],
    stringMap: { k: "v" },
    elementType: "float16",
    dim: "N",
    dims: [2, 2],
    dimMap: { N: 2 },
    dimsMap: { x: [3, 2, 2] },
    value: "w",
    values: ["b"],
    node: "relu",
    nodes: [{ opType: "MatMul" }],
    scope: { node: "choose", attribute: "then_branch" },
    elements: [
      [1, 2],
      [3, 4],
    ],
    json: { opType: "Abs", inputs: ["a"], outputs: ["z"] },
    anything: 1,
  };
  const step = ({ name, parameters }, all) => ({
    op: name,
    ...Object.fromEntries(
      parameters
        .filter(({ required }) => all || required)
        .map(({ name, kind, choices }) => [name, choices?.[0] ?? examples[kind]]),
    ),
  });
  const edits = operations.filter(({ kind }) => kind === "edit");
  return edits.flatMap((edit) => [false, true].map((all) => JSON.stringify({ version: 1, steps: [step(edit, all)] })));
}

/** `x = Placeholder`, `c = Const` and one node of each operator that converts. */
function graphDefs() {
  const field = (number, ...parts) => {
    const payload = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Buffer.from([number * 8 + 2, payload.length]), payload]);
  };
  const attribute = (key, ...value) => field(5, field(1, key), field(2, ...value));
  const shape = (...sizes) => sizes.map((size) => field(2, [8, size]));
  const float = [48, 1];
  const start = [
    field(
      1,
      field(1, "x"),
      field(2, "Placeholder"),
      attribute("dtype", float),
      attribute("shape", field(7, ...shape(1, 2, 2, 1))),
    ),
    field(
      1,
      field(1, "c"),
      field(2, "Const"),
      attribute("value", field(8, [8, 1], field(2, ...shape(1, 1, 1, 1)), field(5, [0, 0, 128, 63]))),
    ),
    field(
      1,
      field(1, "i"),
      field(2, "Const"),
      attribute("value", field(8, [8, 3], field(2, ...shape(1)), field(7, [1]))),
    ),
  ];
  const window = [
    attribute("padding", field(2, "SAME")),
    ...["strides", "ksize"].map((key) => attribute(key, field(1, field(3, [1, 1, 1, 1])))),
  ];
  const uses = {
    Conv2D: "xc",
    DepthwiseConv2dNative: "xc",
    MaxPool: "x",
    AddV2: "xc",
    BatchMatMulV2: "xx",
    Mean: "xi",
    Reshape: "xi",
    StridedSlice: "xiii",
    Pack: "xx",
    ConcatV2: "xxi",
    GatherV2: "xii",
    Split: "ix",
    Pad: "xi",
    Tile: "xi",
    Transpose: "xi",
    ResizeBilinear: "xi",
    FusedBatchNormV3: "xcccc",
    Conv2DBackpropInput: "icx",
    SpaceToBatchND: "xii",
    Slice: "xii",
    Shape: "x",
  };
  const nodes = tensorFlowOperators.flatMap((op) =>
    (uses[op] ? [uses[op]] : ["xc", "xiii"]).map((inputs) => [op, inputs]),
  );
  return nodes.map(([op, inputs]) =>
    Buffer.concat([
      ...start,
      field(
        1,
        field(1, "y"),
        field(2, op),
        ...[...inputs].map((name) => field(3, name)),
        attribute("T", float),
        ...window,
      ),
    ]),
  );
}

export const seeds = {
  model: () => backendPaths().map((path) => readFileSync(path)),
  json: () =>
    python(`import json, onnx
from google.protobuf.json_format import MessageToJson
print(json.dumps([MessageToJson(onnx.load(p), indent=None) for p in ${JSON.stringify(backendPaths())}]))`),
  graphdef: graphDefs,
  recipe: recipes,
  values: () => [
    "[[1. 2.] [3. nan]]",
    "(1,3)",
    "array([1e-5, True], dtype=float32)",
    "['a', \"b\\n\"]",
    "(1+2j)",
    "x=Nx3x224, y=[2]",
    "AQID",
  ],
  npy: () =>
    python(`import io, json, numpy as np
def saved(array):
    file = io.BytesIO(); np.save(file, array); return file.getvalue().hex()
print(json.dumps([saved(np.ones((2, 3), t, order)) for t in ['f2', '>f4', 'i8', '?', 'c8', 'U2', 'S2'] for order in 'CF']))`).map(
      (hex) => Buffer.from(hex, "hex"),
    ),
};
