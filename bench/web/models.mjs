// The models that the page's benchmark opens.
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { run } from "../../scripts/lib/shell.mjs";
import { toolchain } from "../../scripts/lib/toolchain.mjs";

export const nodesInLayer = 25;

/** An encoder layer, named as PyTorch's exporter names them. @param {number} index */
function layer(index) {
  /** @type {string[]} */
  const lines = [];
  /** @param {string} scope @param {string} opType @param {string[]} inputs */
  const node = (scope, opType, inputs, attributes = "") => {
    const name = `/encoder/layer.${index}/${scope}/${opType}_${lines.length}`;
    lines.push(`["${name}"] "${name}_output" = ${opType} ${attributes} (${inputs})`);
    return `"${name}_output"`;
  };
  /** @param {string} scope @param {string} input */
  const linear = (scope, input) => node(scope, "Add", [node(scope, "MatMul", [input, "w"]), "b"]);
  /** @param {string} input @param {string} perm */
  const heads = (input, perm) => node("attention", "Transpose", [node("attention", "Reshape", [input, "split"])], perm);
  const query = heads(linear("attention/query", `x${index}`), "<perm = [0, 2, 1, 3]>");
  const key = heads(linear("attention/key", `x${index}`), "<perm = [0, 2, 3, 1]>");
  const value = heads(linear("attention/value", `x${index}`), "<perm = [0, 2, 1, 3]>");
  const scores = node("attention", "Add", [node("attention", "MatMul", [query, key]), "mask"]);
  const mixed = node("attention", "MatMul", [node("attention", "Softmax", [scores]), value]);
  const joined = node("attention", "Reshape", [
    node("attention", "Transpose", [mixed], "<perm = [0, 2, 1, 3]>"),
    "join",
  ]);
  const attended = node("output", "LayerNormalization", [node("output", "Add", [joined, `x${index}`]), "b"]);
  const fed = node("feed", "Add", [node("feed", "Relu", [linear("feed", attended)]), attended]);
  return `${lines.join("\n")}\n["/encoder/layer.${index}/norm"] x${index + 1} = LayerNormalization(${fed}, b)`;
}

/** @param {string} folder @param {number} layers */
export async function makeTransformer(folder, layers) {
  const ones = (/** @type {number} */ count) => Array(count).fill(1);
  const text = `<ir_version: 9, opset_import: ["": 18]>
    encoder (float[N,S,8] x0, float[N,1,1,S] mask) => (float[N,S,8] x${layers})
    <float[8,8] w = {${ones(64)}}, float[8] b = {${ones(8)}}, int64[4] split = {0, 0, 2, 4}, int64[3] join = {0, 0, 8}>
    { ${Array.from({ length: layers }, (_, index) => layer(index)).join("\n")} }`;
  const model = await openModel(new TextEncoder().encode(text), { name: "encoder.onnxtxt" });
  const path = join(folder, `encoder-${nodesInLayer * layers}-nodes.onnx`);
  await model.save(path);
  model.close();
  return path;
}

const HUGE_MODEL = `
import sys
from onnx import TensorProto, helper
side, count = 8192, int(sys.argv[1])
size = 4 * side * side
weights = [TensorProto(name=f"w{i}", data_type=1, dims=[side, side], data_location=1) for i in range(count)]
for i, weight in enumerate(weights):
    for key, value in dict(location="huge.onnx.data", offset=i * size, length=size).items():
        weight.external_data.add(key=key, value=str(value))
nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(count)]
ports = [[helper.make_tensor_value_info(f"x{i}", 1, [1, side])] for i in (0, count)]
graph = helper.make_graph(nodes, "huge", *ports, weights)
open("huge.onnx", "wb").write(helper.make_model(graph).SerializeToString())
open("huge.onnx.data", "wb").truncate(count * size)
`;

/**
 * Zeros in a sparse file. Gives the model's path and its data file's.
 * @param {string} folder
 * @param {number} tensors Of 256 MiB each.
 */
export function makeHugeModel(folder, tensors) {
  run(toolchain.python, ["-c", HUGE_MODEL, String(tensors)], { cwd: folder });
  return [join(folder, "huge.onnx"), join(folder, "huge.onnx.data")];
}
