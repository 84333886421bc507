import { readFileSync } from "node:fs";
import { type Connection, WorkerConnection } from "../../core/connection.js";
import { instantiate } from "../../core/instance.js";
import { messageOf } from "../../errors.js";

let compiled: WebAssembly.Module | undefined;

export function compiledCore(): WebAssembly.Module {
  return (compiled ??= new WebAssembly.Module(readFileSync(new URL("./core.wasm", import.meta.url))));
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

async function connectToWorker(): Promise<Connection> {
  const { Worker } = await import("node:worker_threads");
  const worker = new Worker(new URL("./node-worker.js", import.meta.url), { execArgv: [] });
  return new WorkerConnection(
    {
      post: (message) => worker.postMessage(message),
      listen(onMessage, onDeath) {
        worker.on("message", onMessage);
        worker.on("error", (error) => onDeath(messageOf(error)));
        worker.on("exit", (status) => onDeath(`exit status ${status}`));
        worker.unref();
      },
      setBusy: (busy) => (busy ? worker.ref() : worker.unref()),
      terminate: () => void worker.terminate(),
    },
    compiledCore(),
  );
}

/** A thread costs tens of milliseconds, so a model gets one only when a call must be cancellable. */
export function connect(interruptible: boolean): Promise<Connection> {
  return interruptible ? connectToWorker() : connectInThread();
}
