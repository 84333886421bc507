// The native build of the core, in place of the wasm. native/program/serve.h describes the frames.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import type { Connection } from "../../core/connection.js";
import { moduleUnavailable } from "../../core/modules.js";
import type { Answer, Envelope, Listeners } from "../../core/protocol.js";
import { Queue } from "../../core/queue.js";
import { readReply } from "../../core/reply.js";
import type { Source } from "../../core/source.js";
import { OnnxsmithError, quoted, toFailure } from "../../errors.js";
import type { Progress } from "../../types.js";
import { host } from "./host.js";

const kinds = { request: 0, close: 1, done: 2, failed: 3, read: 4, write: 5, progress: 6, buffer: 7, reply: 8 };
const headBytes = 12;

interface Frame {
  kind: number;
  bytes: Uint8Array<ArrayBuffer>;
}

/** It reads no further than it is asked to, so a slow reader holds the program back. */
async function* framesOf(output: Readable): AsyncGenerator<Frame, undefined> {
  let kind: number | undefined;
  let part = new Uint8Array(headBytes);
  let filled = 0;
  for await (let piece of output as AsyncIterable<Buffer>) {
    while (piece.length > 0 || filled === part.length) {
      const count = piece.copy(part, filled);
      piece = piece.subarray(count);
      filled += count;
      if (filled < part.length) break;
      filled = 0;
      if (kind === undefined) {
        const [next = 0, , length = 0] = new Uint32Array(part.buffer);
        if (next > kinds.reply) return;
        [kind, part] = [next, new Uint8Array(length)];
      } else {
        yield { kind, bytes: part };
        [kind, part] = [undefined, new Uint8Array(headBytes)];
      }
    }
  }
}

const jsonOf = ({ bytes }: Frame): unknown => JSON.parse(new TextDecoder().decode(bytes));

/** One `onnxsmith-native serve`. It ends by itself when this process does. */
class Program {
  endedBy: OnnxsmithError | undefined;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #frames: AsyncGenerator<Frame, undefined>;
  readonly #queue = new Queue();
  #busy = false;

  constructor(child: ChildProcessByStdio<Writable, Readable, null>) {
    this.#child = child;
    this.#frames = framesOf(child.stdout);
    child.on("exit", (status, signal) => this.#died(signal ?? `exit status ${status}`));
    // A broken pipe shows as the end of the frames.
    child.stdin.on("error", () => undefined);
    (child.stdin as Socket).unref();
    this.#setBusy(false);
  }

  static async start(path: string): Promise<Program> {
    const child = spawn(path, ["serve"], { stdio: ["pipe", "pipe", "inherit"] });
    try {
      await once(child, "spawn");
    } catch (error) {
      throw moduleUnavailable("native", error, `ONNXSMITH_NATIVE's ${quoted(path)}`);
    }
    return new Program(child);
  }

  /** Gives the reply's JSON and then its buffers. */
  ask(model: number, request: string, sources: Map<number, Source>, listeners: Listeners): Promise<Uint8Array[]> {
    return this.#queue.run(async () => {
      if (this.endedBy) throw this.endedBy;
      this.#setBusy(true);
      this.#send(kinds.request, model, Buffer.from(request));
      const buffers: Uint8Array[] = [];
      for (let frame; (frame = await this.#nextFrame());) {
        if (frame.kind === kinds.reply) {
          this.#setBusy(false);
          return [frame.bytes, ...buffers];
        }
        if (frame.kind === kinds.buffer) buffers.push(frame.bytes);
        else this.#serve(frame, sources, listeners);
      }
      throw this.#died("it closed its output");
    });
  }

  close(model: number): void {
    void this.#queue.run(() => this.#send(kinds.close, model));
  }

  /** An idle program is left to end in order. */
  end(reason: OnnxsmithError): OnnxsmithError {
    if (this.#busy) this.#child.kill("SIGKILL");
    this.#child.stdin.end();
    return (this.endedBy ??= reason);
  }

  #died(cause: string): OnnxsmithError {
    return this.end(new OnnxsmithError("CRASHED", `The native core died (${cause}). Nothing was changed.`));
  }

  async #nextFrame(): Promise<Frame | undefined> {
    const { value } = await this.#frames.next().catch(() => ({ value: undefined }));
    return this.endedBy ? undefined : value;
  }

  #serve(frame: Frame, sources: Map<number, Source>, listeners: Listeners): void {
    try {
      if (frame.kind === kinds.progress) return listeners.progress(jsonOf(frame) as Progress);
      if (frame.kind === kinds.write) {
        listeners.write(frame.bytes);
        return this.#send(kinds.done);
      }
      const { source: id, offset, length } = jsonOf(frame) as Record<"source" | "offset" | "length", number>;
      const [source, bytes] = [sources.get(id), new Uint8Array(length)];
      if (!source) throw new Error("The core asked for a file that is closed.");
      host.read(source, offset, bytes);
      this.#send(kinds.done, 0, bytes);
    } catch (error) {
      if (frame.kind !== kinds.progress)
        this.#send(kinds.failed, 0, Buffer.from(JSON.stringify(toFailure(error, "IO"))));
    }
  }

  #send(kind: number, model = 0, bytes: Uint8Array = new Uint8Array()): void {
    if (this.endedBy) return;
    this.#child.stdin.write(Buffer.concat([Buffer.from(Uint32Array.of(kind, model, bytes.length).buffer), bytes]));
  }

  /** An idle program must not keep this process alive. */
  #setBusy(busy: boolean): void {
    this.#busy = busy;
    for (const handle of [this.#child, this.#child.stdout as Socket]) handle[busy ? "ref" : "unref"]();
  }
}

let shared: Promise<Program> | undefined;
let models = 0;

/** Starts another if the last has died or could not be started. */
function sharedProgram(path: string): Promise<Program> {
  const start = (): Promise<Program> => Program.start(path);
  return (shared = shared?.then((program) => (program.endedBy ? start() : program), start) ?? start());
}

/** Models share one program. One whose calls must be cancellable gets its own, as it would get a thread. */
export async function connectToNative(path: string, interruptible: boolean): Promise<Connection> {
  const program = await (interruptible ? Program.start(path) : sharedProgram(path));
  const model = models++;
  const sources = new Map<number, Source>();
  let ended = false;
  return {
    interruptible,
    get ended() {
      return ended || program.endedBy !== undefined;
    },
    async send({ request, added, dropped }: Envelope, listeners): Promise<Answer> {
      for (const id of dropped) sources.delete(id);
      for (const [id, source] of added) sources.set(id, source);
      return { value: readReply(await program.ask(model, request, sources, listeners)), heapBytes: 0 };
    },
    end(reason): void {
      if (ended) return;
      ended = true;
      if (interruptible) program.end(reason);
      else program.close(model);
    },
  };
}
