export * from "./convert.js";
export * from "./dtypes.js";
export * from "./graph.js";
export * from "./names.js";
export * from "./onnx.js";
export type * from "./types.js";
