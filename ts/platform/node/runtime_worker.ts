import { readFileSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import { env } from "onnxruntime-web/wasm";
import type { Request } from "../../runtime/engine/protocol.js";
import { answer } from "../../runtime/engine/sessions.js";

// The runtime would fetch it, and Node fetches no files.
env.wasm.wasmBinary = readFileSync(new URL("./ort-wasm-simd-threaded.wasm", import.meta.url));

parentPort?.on("message", (request: Request) => {
  void answer(request).then(([reply, transfer]) => parentPort?.postMessage(reply, transfer));
});
