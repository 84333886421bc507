import type { FileInput } from "../types.js";

/** -1 is an unknown size, and null an unknown rank. */
export type TensorShape = number[] | null;

export interface GraphDef {
  /** The graph version of the TensorFlow that wrote it; 0 if that was stripped. */
  producer: number;
  /** The names of the functions in its library. */
  functions: string[];
  nodes: NodeDef[];
  /** Large tensors are read from here when they are asked for, so it must not change. */
  source: FileInput;
}

export interface NodeDef {
  name: string;
  op: string;
  /** As written: "node" means "node:0", and "^node" is a control edge. */
  inputs: string[];
  device: string;
  attributeNames: string[];
  /** The message in Base64, without the content of large tensors. */
  encoded: string;
  source: FileInput;
}

/** A tensor that has not been decoded yet. */
export interface TensorProto {
  /** TensorFlow's DataType number. */
  dtype: number;
  shape: TensorShape;
  encoded: string;
  /** Where in `source` its content lies, if that is large. */
  stored?: { offset: number; length: number };
  source: FileInput;
}

/** A type is TensorFlow's DataType number, and a function is its name. */
export type AttrValue = string | number | bigint | boolean | TensorShape | TensorProto | AttrValue[];

/** One of ONNX's protobuf messages. */
export interface OnnxMessage {
  type: "TensorProto" | "ValueInfoProto";
  encoded: Uint8Array;
}
