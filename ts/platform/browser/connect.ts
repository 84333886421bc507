import { type Connection, WorkerConnection } from "../../core/connection.js";
import type { FromWorker } from "../../core/protocol.js";
import { messageOf, OnnxsmithError } from "../../errors.js";

let compiled: Promise<WebAssembly.Module> | undefined;
let spare: Promise<Connection> | undefined;

// Not compileStreaming, which fails on hosts that serve .wasm with another type.
async function compileCore(): Promise<WebAssembly.Module> {
  try {
    const response = await fetch(new URL("./core.wasm", import.meta.url));
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await WebAssembly.compile(await response.arrayBuffer());
  } catch (error) {
    compiled = undefined;
    throw new OnnxsmithError("IO", `Cannot load onnxsmith's core.wasm: ${messageOf(error)}.`, { cause: error });
  }
}

async function startWorker(): Promise<Connection> {
  const module = await (compiled ??= compileCore());
  // Bundlers look for exactly this expression.
  const worker = new Worker(new URL("./browser-worker.js", import.meta.url), { type: "module" });
  return new WorkerConnection(
    {
      post: (message) => worker.postMessage(message),
      listen(onMessage, onDeath) {
        worker.onmessage = (event: MessageEvent<FromWorker>) => onMessage(event.data);
        worker.onerror = (event) => onDeath(event.message || "its script could not be loaded");
        worker.onmessageerror = () => onDeath("a message could not be read");
      },
      terminate: () => worker.terminate(),
    },
    module,
  );
}

export async function preload(): Promise<void> {
  try {
    await (spare ??= startWorker());
  } catch (error) {
    spare = undefined;
    throw error;
  }
}

export function connect(): Promise<Connection> {
  const connection = spare ?? startWorker();
  spare = undefined;
  return connection;
}
