import { readFileSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import * as ort from "onnxruntime-web/wasm";
import type { Request } from "../../runtime/engine/protocol.js";
import { consoleCatcher, Sessions } from "../../runtime/engine/sessions.js";

// The runtime would fetch it, and Node fetches no files.
ort.env.wasm.wasmBinary = readFileSync(new URL("./ort-wasm-simd-threaded.wasm", import.meta.url));
const sessions = new Sessions(ort, consoleCatcher());

parentPort?.on("message", (request: Request) => {
  void sessions.answer(request).then(([reply, transfer]) => parentPort?.postMessage(reply, transfer));
});
