// The ONNX side of a conversion.
import { platform } from "#platform";
import { runUtility } from "../calls.js";
import { Model } from "../model.js";
import type { Dim, Elements, ScopeReference } from "../types.js";
import { ask } from "./ask.js";
import type { OnnxMessage, TensorShape } from "./types.js";

export interface OnnxNode {
  opType: string;
  domain?: string | undefined;
  /** The empty name is an optional input that is left out. */
  inputs: readonly string[];
  outputs: readonly string[];
  /** Their types come from the operator's schema. */
  attributes?: Readonly<Record<string, unknown>> | undefined;
}

/** One entry for each output, with 0 for an unknown type; or two nulls if inference fails. */
export type Inferred = { shapes: TensorShape[]; dtypes: number[] } | { shapes: null; dtypes: null };

export interface Subgraph {
  name: string;
  /** For the `scope` argument of operations. */
  scope: ScopeReference;
  nodeCount: number;
}

/** ONNX's strict inference of one node. `initializers` gives the values of constant inputs, by name. */
export async function inferOnnxShapeDtype(
  { opType, domain = "", inputs, outputs, attributes = {} }: OnnxNode,
  opset: number,
  shapes: readonly (readonly Dim[] | null)[],
  dtypes: readonly number[],
  initializers: Readonly<Record<string, Elements>> = {},
): Promise<Inferred> {
  const args = { opType, domain, inputs, outputs, attributes, opset, shapes, dtypes, initializers };
  return (await ask<Inferred | null>("tfInferNode", args)) ?? { shapes: null, dtypes: null };
}

/** The converter's default, 14, unless another is given. */
export function findOpset(opset?: number | null): Promise<number> {
  return ask("tfFindOpset", { opset: opset ?? 0 });
}

/** Both null, or equal in rank and sizes; -1 equals -1. */
export function areShapesEqual(left: readonly Dim[] | null, right: readonly Dim[] | null): Promise<boolean> {
  return ask("tfShapesEqual", { left, right });
}

/** No domain, "" or "ai.onnx". */
export function isOnnxDomain(domain?: string | null): Promise<boolean> {
  return ask("tfIsOnnxDomain", { domain: domain ?? "" });
}

/** The main graph, then those nested in it, depth-first. */
export async function getSubgraphs(model: Model): Promise<Subgraph[]> {
  return (await model.query<{ value: Subgraph[] }>("tfSubgraphs")).value;
}

/** In Node, writes the message in binary or in protobuf's text format, and creates the folders on its path. */
export async function saveProtobuf(
  path: string,
  message: Model | OnnxMessage,
  { asText = false }: { asText?: boolean } = {},
): Promise<void> {
  if (message instanceof Model && !asText) {
    await message.save(path);
    return;
  }
  await platform.writeFile(path, async (write) => {
    if (message instanceof Model) await message.query("writeText", { format: "txtpb" }, { write });
    else if (asText) await runUtility("tfMessageText", { type: message.type, file: message.encoded }, { write });
    else write(message.encoded);
  });
}
