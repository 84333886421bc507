import { type Connection, WorkerConnection, type WorkerPort } from "../../core/connection.js";
import { moduleUnavailable, workerUnavailable } from "../../core/modules.js";
import type { Core } from "../../core/protocol.js";
import { moduleAddresses } from "../../generated/modules.js";
import { type Reply, type Request, WASM_RUNTIME } from "../../runtime/engine/protocol.js";
import type { HeadStart } from "../../types.js";
import type { Platform } from "../platform.js";

const unloadable = "its script could not be loaded";

let compiled: Promise<Core> | undefined;
let spare: Promise<Connection> | undefined;

async function compileCore(begun: HeadStart["core"]): Promise<WebAssembly.Module> {
  try {
    const module = await begun;
    if (module instanceof WebAssembly.Module) return module;
    const response = await fetch(new URL("./core.wasm", import.meta.url));
    if (!response.ok) throw new Error(`status ${response.status}`);
    // Streaming keeps the bytes off the main thread, but browsers allow it only for this type.
    if (response.headers.get("Content-Type") === "application/wasm")
      return await WebAssembly.compileStreaming(response);
    return await WebAssembly.compile(await response.arrayBuffer());
  } catch (error) {
    compiled = undefined;
    throw moduleUnavailable("core", error);
  }
}

function portOf<Sent, Received>(worker: Worker): WorkerPort<Sent, Received> {
  return {
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    listen(onMessage, onDeath) {
      worker.onmessage = (event: MessageEvent<Received>) => onMessage(event.data);
      worker.onerror = (event) => onDeath(event.message || unloadable, !event.message);
      worker.onmessageerror = () => onDeath("a message could not be read");
    },
    terminate: () => worker.terminate(),
  };
}

export const startRuntime: Platform["startRuntime"] = () =>
  Promise.resolve({
    ...portOf<Request, Reply>(new Worker(new URL("./ort-browser-worker.js", import.meta.url), { type: "module" })),
    ...WASM_RUNTIME,
  });

async function startWorker({ worker: begun, core }: HeadStart = {}): Promise<Connection> {
  // Bundlers look for exactly this expression. The worker's script loads while the core compiles.
  const worker =
    begun instanceof Worker ? begun : new Worker(new URL("./browser-worker.js", import.meta.url), { type: "module" });
  const failure = new Promise<never>((_, reject) => {
    worker.onerror = () => reject(workerUnavailable(unloadable));
  });
  try {
    compiled ??= compileCore(core).then((module) => ({ module, onDemand: moduleAddresses() }));
    return new WorkerConnection(portOf(worker), await Promise.race([compiled, failure]));
  } catch (error) {
    worker.terminate();
    throw error;
  }
}

export async function preload(headStart?: HeadStart): Promise<void> {
  try {
    await (spare ??= startWorker(headStart));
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
