import * as ort from "onnxruntime-web/wasm";
import type { Request } from "../../runtime/engine/protocol.js";
import { consoleCatcher, Sessions } from "../../runtime/engine/sessions.js";

// Bundlers look for exactly this expression.
ort.env.wasm.wasmPaths = { wasm: new URL("./ort-wasm-simd-threaded.wasm", import.meta.url) };
const sessions = new Sessions(ort, consoleCatcher());

self.onmessage = (event: MessageEvent<Request>) => {
  void sessions.answer(event.data).then(([reply, transfer]) => self.postMessage(reply, { transfer }));
};
