import { type Connection, WorkerConnection, type WorkerPort } from "../../core/connection.js";
import { instantiate } from "../../core/instance.js";
import { moduleUnavailable } from "../../core/modules.js";
import type { Core, FromWorker, ToWorker } from "../../core/protocol.js";
import { messageOf } from "../../errors.js";
import { moduleAddresses } from "../../generated/modules.js";
import { type Reply, type Request, WASM_RUNTIME } from "../../runtime/engine/protocol.js";
import type { Platform } from "../platform.js";
import { host } from "./host.js";

let core: Core | undefined;

export function compiledCore(): Core {
  try {
    const address = new URL("./core.wasm", import.meta.url).href;
    return (core ??= { module: host.compileNow(address), onDemand: moduleAddresses() });
  } catch (error) {
    throw moduleUnavailable("core", error);
  }
}

async function connectInThread(): Promise<Connection> {
  const handle = await instantiate(compiledCore());
  const connection = {
    interruptible: false,
    ended: false,
    send: (...request: Parameters<Connection["send"]>) => Promise.resolve().then(() => handle(...request)),
    end(): void {
      connection.ended = true;
    },
  };
  return connection;
}

async function startWorker<Sent, Received>(script: URL, workerData?: unknown): Promise<WorkerPort<Sent, Received>> {
  const { Worker } = await import("node:worker_threads");
  const worker = new Worker(script, { execArgv: [], workerData });
  return {
    post: (message, transfer) => worker.postMessage(message, transfer),
    listen(onMessage, onDeath) {
      worker.on("message", onMessage);
      worker.on("error", (error: NodeJS.ErrnoException) =>
        onDeath(messageOf(error), error.code?.endsWith("MODULE_NOT_FOUND")),
      );
      worker.on("exit", (status) => onDeath(`exit status ${status}`));
      worker.unref();
    },
    setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
    terminate: () => void worker.terminate(),
  };
}

async function connectToWorker(): Promise<Connection> {
  const compiled = compiledCore();
  // See worker.ts, which waits while too much of its output is unread.
  const unreadBytes = new Int32Array(new SharedArrayBuffer(4));
  const port = await startWorker<ToWorker, FromWorker>(new URL("./node-worker.js", import.meta.url), unreadBytes);
  const listen: WorkerPort["listen"] = (onMessage, onDeath) =>
    port.listen((message) => {
      if ("bytes" in message) Atomics.sub(unreadBytes, 0, message.bytes.length);
      Atomics.notify(unreadBytes, 0);
      onMessage(message);
    }, onDeath);
  return new WorkerConnection({ ...port, listen }, compiled);
}

export const startRuntime: Platform["startRuntime"] = async () => {
  const native = await (await import("./native_runtime.js")).startNativeRuntime();
  if (typeof native === "object") return native;
  const port = await startWorker<Request, Reply>(new URL("./ort-node-worker.js", import.meta.url));
  return { ...port, ...WASM_RUNTIME, warnings: native === undefined ? [] : [native] };
};

/** A thread costs tens of milliseconds, so a model gets one only when a call must be cancellable. */
export async function connect(interruptible: boolean): Promise<Connection> {
  const program = process.env.ONNXSMITH_NATIVE;
  if (program) return (await import("./native_core.js")).connectToNative(program, interruptible);
  return interruptible ? connectToWorker() : connectInThread();
}
