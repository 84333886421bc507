export { runUtility } from "./calls.js";
export { stringifyJson } from "./core/json.js";
export { type ErrorCode, OnnxsmithError } from "./errors.js";
export * from "./generated/exports.js";
export { operations } from "./generated/operations.js";
export { Model, type Produced, type SplitParts } from "./model.js";
export { openModel, preload } from "./open.js";
export type * from "./types.js";
