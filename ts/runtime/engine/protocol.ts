// The messages between the package and the worker that holds ONNX Runtime. Each request gets one reply.
import type { TensorData } from "../../types.js";

export interface LoadRequest {
  kind: "load";
  session: number;
  model: Uint8Array;
  files: { path: string; data: Uint8Array }[];
  optimize: boolean;
}

export interface RunRequest {
  kind: "run";
  session: number;
  feeds: Map<string, TensorData>;
}

export type Request = LoadRequest | RunRequest | { kind: "releaseAll" };

/** `outputs` leaves out those that are no tensors. After a crash the worker is of no more use. */
export type Reply = { ok: true; outputs: Map<string, TensorData> } | { ok: false; message: string; crashed: boolean };
