import { parentPort } from "node:worker_threads";
import { serve } from "../../core/serve.js";

parentPort?.on(
  "message",
  serve((message) => parentPort?.postMessage(message)),
);
