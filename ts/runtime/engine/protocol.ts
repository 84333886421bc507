// The messages between the package and the worker that holds ONNX Runtime. Each request gets one reply.
import type { WorkerPort } from "../../core/connection.js";
import type { TensorData } from "../../types.js";

export interface LoadRequest {
  kind: "load";
  session: number;
  model: Uint8Array;
  files: { path: string; data: Uint8Array }[];
  optimize: boolean;
  /** It has several nodes added for each of its own. */
  instrumented: boolean;
}

export interface RunRequest {
  kind: "run";
  session: number;
  feeds: Map<string, TensorData>;
}

/** Loads a model, runs it on each of `runs`, and releases it. The reply has the runtime's own record of that. */
export interface ProfileRequest extends Omit<LoadRequest, "kind"> {
  kind: "profile";
  runs: Map<string, TensorData>[];
}

export type Request = LoadRequest | RunRequest | ProfileRequest | { kind: "release"; session: number };

/** `outputs` leaves out those that are no tensors. After a crash the worker is of no more use. */
export type Reply =
  { ok: true; outputs: Map<string, TensorData>; trace?: string } | { ok: false; message: string; crashed: boolean };

export interface RuntimeWorker extends WorkerPort<Request, Reply> {
  /** True for onnxruntime-node, and false for the WebAssembly build. */
  native: boolean;
  /** The memory that its sessions may take together. */
  roomBytes: number;
  warnings: string[];
}

/** Of the WebAssembly build's 4 GiB, one is left for the values of a run. */
export const WASM_RUNTIME = { native: false, roomBytes: 3 * 2 ** 30, warnings: [] };
