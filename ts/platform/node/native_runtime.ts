// onnxruntime-node, if the user has installed it. It runs in a process of its own: native code in a thread could not be
// stopped, and its crash would end the caller too.
import { type ChildProcess, fork } from "node:child_process";
import modules from "node:module";
import { totalmem } from "node:os";
import { fileURLToPath } from "node:url";
import { messageOf, printable } from "../../errors.js";
import type { LoadRequest, ProfileRequest, Reply, Request, RuntimeWorker } from "../../runtime/engine/protocol.js";

/** A message holds 2 GiB at most, so weights go ahead of their model, in pieces. */
export interface FilePiece {
  kind: "piece";
  path: string;
  size: number;
  offset: number;
  data: Uint8Array;
}

/** The process's first message. */
export interface Greeting {
  failure?: string;
}

const PIECE_BYTES = 16 << 20;

async function sendModel(child: ChildProcess, request: LoadRequest | ProfileRequest): Promise<void> {
  for (const { path, data } of request.files) {
    for (let offset = 0; offset < data.length && child.connected; offset += PIECE_BYTES) {
      const size = data.length;
      const piece: FilePiece = { kind: "piece", path, size, offset, data: data.subarray(offset, offset + PIECE_BYTES) };
      await new Promise((resolve) => child.send(piece, resolve));
    }
  }
  child.send({ ...request, files: [] });
}

/** Arrays arrive as views of their message, and callers expect each to fill its buffer. */
function withOwnBuffers(reply: Reply): Reply {
  if (reply.ok) for (const tensor of reply.outputs.values()) tensor.data = tensor.data.slice();
  return reply;
}

function onDeathOf(child: ChildProcess, listener: (cause: string) => void): void {
  child.on("error", (error) => listener(messageOf(error)));
  child.on("exit", (status, signal) => listener(signal ?? `exit status ${status}`));
}

function workerOf(child: ChildProcess): RuntimeWorker {
  const terminate = (): void => {
    process.off("exit", terminate);
    child.kill("SIGKILL");
  };
  process.on("exit", terminate);
  const setBusy = (busy: boolean): void => {
    for (const handle of [child, child.channel]) handle?.[busy ? "ref" : "unref"]();
  };
  setBusy(false);
  return {
    native: true,
    roomBytes: totalmem() / 2,
    warnings: [],
    post: (request: Request) => void ("files" in request ? sendModel(child, request) : child.send(request)),
    listen(onMessage, onDeath) {
      child.on("message", (reply) => onMessage(withOwnBuffers(reply as Reply)));
      onDeathOf(child, onDeath);
    },
    setBusy,
    terminate,
  };
}

/** Looks only where a peer dependency lies. The working directory may be a download, with code of its own. */
function findPackage(name: string): string | undefined {
  try {
    return modules.createRequire(import.meta.url).resolve(name);
  } catch {
    return undefined;
  }
}

/** Gives nothing if it is not installed or not wanted, and a warning if it does not load. */
export async function startNativeRuntime(): Promise<RuntimeWorker | string | undefined> {
  const entry = process.env.ONNXSMITH_RUNTIME === "wasm" ? undefined : findPackage("onnxruntime-node");
  if (entry === undefined) return undefined;
  const child = fork(fileURLToPath(new URL("./ort-node-process.js", import.meta.url)), [entry], {
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const { failure } = await new Promise<Greeting>((resolve) => {
    child.once("message", resolve);
    onDeathOf(child, (cause) => resolve({ failure: cause }));
  });
  if (failure === undefined) return workerOf(child);
  child.kill("SIGKILL");
  return `onnxruntime-node is installed and does not load (${printable(failure)}), so the WebAssembly build ran instead.`;
}
