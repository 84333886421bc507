// ONNX Runtime for the length of one call: loads programs as they are needed, and starts again after a crash.
import { throwIfCancelled } from "../../errors.js";
import type { CallOptions, TensorData } from "../../types.js";
import { RuntimeConnection } from "./connection.js";
import { runtimeError } from "./failures.js";
import type { LoadRequest, RunRequest } from "./protocol.js";

/** A model for the runtime. Its bytes are made on demand, since a large one is dropped to make room for the next. */
export interface Program {
  compile(): Promise<Pick<LoadRequest, "model" | "files" | "optimize">>;
  /** False if each run needs a fresh session. Known once it is compiled. */
  readonly reusable: boolean;
}

const RESIDENT_BYTES = 512 << 20;

export class Engine {
  readonly options: CallOptions;
  readonly #sessions = new Map<Program, number>();
  #connection: RuntimeConnection;
  #residentBytes = 0;
  #loads = 0;

  private constructor(connection: RuntimeConnection, options: CallOptions) {
    this.#connection = connection;
    this.options = options;
  }

  static async use<Result>(
    { signal, onProgress }: CallOptions,
    work: (engine: Engine) => Promise<Result>,
  ): Promise<Result> {
    throwIfCancelled(signal);
    const engine = new Engine(await RuntimeConnection.open(), { signal, onProgress });
    const stop = () => engine.#connection.end();
    signal?.addEventListener("abort", stop);
    try {
      return await work(engine);
    } finally {
      signal?.removeEventListener("abort", stop);
      await engine.#releaseAll();
      engine.#connection.park();
    }
  }

  async run(program: Program, feeds: Map<string, TensorData>): Promise<Map<string, TensorData>> {
    throwIfCancelled(this.options.signal);
    if (this.#connection.ended) {
      await this.#releaseAll();
      this.#connection = await RuntimeConnection.open();
    }
    const session = this.#sessions.get(program) ?? (await this.#load(program));
    this.options.onProgress?.({ activity: "Running in ONNX Runtime", done: 0, total: 0 });
    return this.#ask({ kind: "run", session, feeds });
  }

  async #load(program: Program): Promise<number> {
    if (this.#residentBytes > RESIDENT_BYTES) await this.#releaseAll();
    this.options.onProgress?.({ activity: "Loading into ONNX Runtime", done: 0, total: 0 });
    const compiled = await program.compile();
    const pieces = [compiled.model, ...compiled.files.map((file) => file.data)];
    const bytes = pieces.reduce((sum, piece) => sum + piece.length, 0);
    const session = this.#loads++;
    await this.#ask(
      { kind: "load", session, ...compiled },
      pieces.map((piece) => piece.buffer as ArrayBuffer),
    );
    if (program.reusable) this.#sessions.set(program, session);
    this.#residentBytes += bytes;
    return session;
  }

  async #releaseAll(): Promise<void> {
    if (this.#residentBytes > 0) await this.#connection.send({ kind: "releaseAll" });
    this.#sessions.clear();
    this.#residentBytes = 0;
  }

  async #ask(request: LoadRequest | RunRequest, transfer?: ArrayBuffer[]): Promise<Map<string, TensorData>> {
    throwIfCancelled(this.options.signal);
    const reply = await this.#connection.send(request, transfer);
    throwIfCancelled(this.options.signal);
    if (!reply.ok) throw runtimeError(request.kind, reply.message, reply.crashed);
    return reply.outputs;
  }
}
