import { env } from "onnxruntime-web/wasm";
import type { Request } from "../../runtime/engine/protocol.js";
import { answer } from "../../runtime/engine/sessions.js";

// Bundlers look for exactly this expression.
env.wasm.wasmPaths = { wasm: new URL("./ort-wasm-simd-threaded.wasm", import.meta.url) };

self.onmessage = (event: MessageEvent<Request>) => {
  void answer(event.data).then(([reply, transfer]) => self.postMessage(reply, { transfer }));
};
