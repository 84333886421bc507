import type { Model } from "onnxsmith";
import { fromTensorFlow, type TensorFlowOptions } from "onnxsmith/tensorflow";
import { expectSameResults, floats, runInOrt } from "../../support/judges.js";
import { closeAfterTest } from "../../support/models.js";
import type { GraphWriter } from "../../support/graph_writer.js";
import type { Dense } from "./reference.js";

export async function convert(graph: GraphWriter, options: TensorFlowOptions = {}): Promise<Model> {
  return closeAfterTest(await fromTensorFlow(graph.bytes(), options));
}

function asTensors(values: Record<string, Dense>) {
  const entries = Object.entries(values).map(
    ([name, { shape, data }]) => [name.includes(":") ? name : `${name}:0`, floats(shape, data)] as const,
  );
  return Object.fromEntries(entries);
}

/** Converts the graph up to the tensors in `expected`, and runs it in ONNX Runtime. */
export async function expectResults(
  graph: GraphWriter,
  feeds: Record<string, Dense>,
  expected: Record<string, Dense>,
  options: TensorFlowOptions = {},
): Promise<Model> {
  const model = await convert(graph, { outputs: Object.keys(expected), ...options });
  expectSameResults(await runInOrt(model, asTensors(feeds)), asTensors(expected));
  return model;
}

/** In file order. */
export async function operatorsOf(model: Model): Promise<string[]> {
  let text = "";
  await model.query("writeText", { format: "json" }, { write: (bytes) => (text += Buffer.from(bytes).toString()) });
  return (JSON.parse(text) as { graph: { node: { opType: string }[] } }).graph.node.map((node) => node.opType);
}
