// ONNX Runtime for the length of one call: loads programs as they are needed, and starts again after a crash.
import { Lifetime } from "../../core/lifetime.js";
import { throwIfCancelled } from "../../errors.js";
import type { CallOptions, TensorData } from "../../types.js";
import { RuntimeConnection } from "./connection.js";
import { runtimeError } from "./failures.js";
import type { LoadRequest, ProfileRequest, Reply, RunRequest, RuntimeWorker } from "./protocol.js";

type Tensors = Map<string, TensorData>;

/** A model for the runtime. Its bytes are made on demand, since a large one is dropped to make room for the next. */
export interface Program {
  compile(engine: Engine): Promise<Pick<LoadRequest, "model" | "files" | "optimize" | "instrumented">>;
  /** False if each run needs a fresh session. Known once it is compiled. */
  readonly reusable: boolean;
  /** Its session is kept this long at most. */
  readonly lifetime: Lifetime;
}

export class Engine {
  readonly options: CallOptions;
  /** Ends with the call. */
  readonly lifetime = new Lifetime();
  /** How far the call has come through its samples. */
  position = { done: 0, total: 0 };
  #connection: RuntimeConnection;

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
      engine.lifetime.end();
      engine.#connection.park();
    }
  }

  get runtime(): Pick<RuntimeWorker, "native" | "warnings"> {
    return this.#connection.worker;
  }

  async run(program: Program, feeds: Tensors): Promise<Tensors> {
    const connection = await this.#connect();
    const kept = connection.keptSession(program.lifetime);
    if (kept !== undefined) return this.#runSession(kept, feeds);
    const { session, bytes } = await this.#load(program, { kind: "load" });
    try {
      return await this.#runSession(session, feeds);
    } finally {
      if (program.reusable) connection.keep(program.lifetime, session, bytes);
      else void connection.send({ kind: "release", session });
    }
  }

  /** Gives the runtime's record of these runs, as JSON. */
  async profile(program: Program, runs: Tensors[]): Promise<string> {
    await this.#connect();
    return (await this.#load(program, { kind: "profile", runs })).trace ?? "";
  }

  async #connect(): Promise<RuntimeConnection> {
    throwIfCancelled(this.options.signal);
    if (this.#connection.ended) this.#connection = await RuntimeConnection.open();
    return this.#connection;
  }

  async #runSession(session: number, feeds: Tensors): Promise<Tensors> {
    this.options.onProgress?.({ activity: "Running in ONNX Runtime", ...this.position });
    return (await this.#ask({ kind: "run", session, feeds })).outputs;
  }

  async #load(
    program: Program,
    purpose: { kind: "load" } | Pick<ProfileRequest, "kind" | "runs">,
  ): Promise<{ session: number; bytes: number; trace?: string }> {
    this.options.onProgress?.({ activity: "Loading into ONNX Runtime", done: 0, total: 0 });
    const compiled = await program.compile(this);
    const pieces = [compiled.model, ...compiled.files.map((file) => file.data)];
    const bytes = pieces.reduce((sum, piece) => sum + piece.length, 0);
    const session = this.#connection.makeRoom(bytes);
    const { trace } = await this.#ask(
      { ...purpose, session, ...compiled },
      pieces.map((piece) => piece.buffer as ArrayBuffer),
    );
    return { session, bytes, trace };
  }

  async #ask(
    request: LoadRequest | RunRequest | ProfileRequest,
    transfer?: ArrayBuffer[],
  ): Promise<Reply & { ok: true }> {
    throwIfCancelled(this.options.signal);
    const reply = await this.#connection.send(request, transfer);
    throwIfCancelled(this.options.signal);
    if (!reply.ok) throw runtimeError(request.kind, reply, this.runtime.native);
    return reply;
  }
}
