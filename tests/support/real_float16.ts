// Runs models with the rounding of a GPU. ONNX Runtime's CPU provider computes chains of float16 nodes in float32, but
// rounds where two Identity nodes follow each other.
import type { Model } from "onnxsmith";
import { python } from "./judges.js";

export interface Float16Case {
  original: Uint8Array;
  halved: Model | Uint8Array;
  /** Flat values by input; shapes and types are the model's. */
  feeds: Record<string, number[]>;
}

const judge = `
import base64, json, onnxruntime
def round_really(graph):
    nodes = []
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"): round_really(attribute.g)
        nodes.append(node)
        for index, name in enumerate(node.output):
            node.output[index] = name + "'"
            nodes += [onnx.helper.make_node("Identity", [name + "'"], [name + "''"]), onnx.helper.make_node("Identity", [name + "''"], [name])]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
def run(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    tensors = {each.name: each.type.tensor_type for each in model.graph.input}
    typed = {name: np.array(values, onnx.helper.tensor_dtype_to_np_dtype(tensors[name].elem_type)).reshape([dim.dim_value or 1 for dim in tensors[name].shape.dim]) for name, values in feeds.items()}
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, typed)
errors = {}
for name, case in json.load(sys.stdin).items():
    original, halved = (onnx.load_from_string(base64.b64decode(case[key])) for key in ("original", "halved"))
    onnx.checker.check_model(halved, full_check=True)
    onnxruntime.InferenceSession(halved.SerializeToString())
    round_really(halved.graph)
    pairs = zip(run(halved, case["feeds"]), run(original, case["feeds"]))
    errors[name] = max(float(np.nan_to_num(np.abs(got.astype(float) - wanted).max() / np.abs(wanted).max(), nan=1e9, posinf=1e9)) for got, wanted in pairs)
print(json.dumps(errors))`;

/** Each case's worst error, as a share of its output's largest value. Each result must also load with optimizations. */
export async function realFloat16Errors(cases: Record<string, Float16Case>): Promise<Record<string, number>> {
  const encoded = async (model: Model | Uint8Array) =>
    Buffer.from(model instanceof Uint8Array ? model : await model.toBytes()).toString("base64");
  const sent: Record<string, object> = {};
  for (const [name, { original, halved, feeds }] of Object.entries(cases))
    sent[name] = { original: await encoded(original), halved: await encoded(halved), feeds };
  return JSON.parse(python(judge, { input: Buffer.from(JSON.stringify(sent)) }));
}
