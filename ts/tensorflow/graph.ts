// Reading a GraphDef: its nodes, attributes and tensors, and what follows from its constants.
import type { CallOptions, Elements, FileInput, TensorData, TypedArray } from "../types.js";
import { ask } from "./ask.js";
import type { AttrValue, GraphDef, NodeDef, OnnxMessage, TensorProto, TensorShape } from "./types.js";

/** Reads any binary GraphDef, frozen or not, without its large tensors. */
export async function readGraphDef(source: FileInput, options: CallOptions = {}): Promise<GraphDef> {
  const graph = await ask<GraphDef>("tfReadGraph", { file: source }, options);
  return { ...graph, nodes: graph.nodes.map((node) => ({ ...node, source })), source };
}

function withSource(value: AttrValue, source: FileInput): AttrValue {
  if (Array.isArray(value)) return value.map((item) => withSource(item, source));
  return typeof value === "object" && value !== null ? { ...value, source } : value;
}

/** Rejects with NOT_FOUND if the node lacks it. */
export async function getNodeAttr(node: NodeDef, name: string): Promise<AttrValue> {
  return withSource(await ask("tfNodeAttr", { node: node.encoded, name }), node.source);
}

/** The attribute `shape`; null if it is absent or of unknown rank. */
export function getNodeShapeAttr(node: NodeDef): Promise<TensorShape> {
  return ask("tfNodeShape", { node: node.encoded });
}

/**
 * The attributes as an ONNX node would take them: types are ONNX's numbers and `DstT` is `to`. Tensors, functions and
 * bookkeeping such as `T` are left out.
 */
export function readNodeAttrs(node: NodeDef): Promise<Record<string, AttrValue>> {
  return ask("tfNodeAttrs", { node: node.encoded });
}

/** Bytes in memory are copied for each call, so only the tensor's own are passed. */
function contentOf({ source, stored }: TensorProto): FileInput {
  if (!stored) return new Uint8Array();
  if (typeof source === "string" || source instanceof URL) return source;
  return source.slice(stored.offset, stored.offset + stored.length);
}

/** Decodes any of TensorFlow's encodings. */
export function getTensorData(tensor: TensorProto): Promise<TensorData> {
  return ask("tfTensorData", { tensor: tensor.encoded, file: contentOf(tensor) });
}

export async function convertTensorToOnnx(tensor: TensorProto, name = ""): Promise<OnnxMessage> {
  const encoded = await ask<Uint8Array>("tfTensorToOnnx", { tensor: tensor.encoded, file: contentOf(tensor), name });
  return { type: "TensorProto", encoded };
}

/** The inferred shape of a tensor such as "conv:0": null for an unknown size or rank. Each call reads the graph. */
export function getTensorShape(graph: GraphDef, name: string): Promise<(number | null)[] | null> {
  return ask("tfTensorShape", { file: graph.source, name });
}

/** The `i` of a StridedSlice that is `shape[i]`, else null. `values` holds known tensors by names such as "begin:0". */
export function getIndexFromStridedSliceOfShape(
  node: NodeDef,
  values: Readonly<Record<string, Elements>> | ReadonlyMap<string, Elements>,
): Promise<number | null> {
  const known: Readonly<Record<string, Elements>> =
    values instanceof Map ? Object.fromEntries<Elements>(values) : (values as Record<string, Elements>);
  const needed = Object.entries(known).filter(([name]) =>
    node.inputs.some((input) => name === input || name === `${input}:0`),
  );
  return ask("tfShapeSliceIndex", { node: node.encoded, values: Object.fromEntries(needed) });
}

export interface FoldingOptions extends CallOptions {
  /** The content of Const nodes that were stripped of it, by node name. */
  constants?: Readonly<Record<string, TypedArray | TensorData>> | undefined;
  /** Tensors that must not be folded. */
  outputs?: readonly string[] | undefined;
}

/** The tensors that follow from constants and static sizes, and that other nodes still read. The graph stays as it is. */
export async function computeConstFolding(
  graph: GraphDef,
  { constants = {}, outputs = [], ...options }: FoldingOptions = {},
): Promise<Map<string, TensorData>> {
  const args = { file: graph.source, constants, outputs };
  return new Map(await ask<[string, TensorData][]>("tfFoldConstants", args, options));
}
