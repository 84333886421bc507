import { platform } from "#platform";
import type { Connection } from "../core/connection.js";
import { encodeForCore } from "../core/json.js";
import { Lifetime } from "../core/lifetime.js";
import type { DataHandle, Requests, SourceHandle, Turn } from "../core/protocol.js";
import { Queue } from "../core/queue.js";
import type { Source } from "../core/source.js";
import { OnnxsmithError, throwIfCancelled } from "../errors.js";
import type { OperationOptions } from "../types.js";

/** Replaying these rebuilds a model. */
const stateChanges = new Set<keyof Requests>(["open", "bind", "apply", "undo", "redo"]);
/** A signal must be able to stop these part-way. */
const longRequests = new Set<keyof Requests>(["open", "apply", "query", "utility"]);

/**
 * One model's instance of the core. A running wasm call cannot be interrupted and a trap spoils its instance, so on a
 * cancel or a crash the instance is dropped, and the next call replays the log into a new one.
 */
export class Session {
  heapBytes = 0;
  onRecover: (() => void) | undefined;
  /** Ends with the next change of the model, or when it is closed. */
  state = new Lifetime();
  #connection: Connection | undefined;
  readonly #queue = new Queue();
  #closed = false;
  #log: { method: keyof Requests; request: string }[] = [];
  readonly #sources = new Map<number, Source>();
  readonly #ids = new Map<Source, number>();
  #nextId = 0;
  /** Of this turn's new sources, those that are to be let go at its end. */
  #borrowed: Source[] = [];
  /** The sources that the connected instance knows. */
  #known = new Set<number>();

  /** Runs `work` after every earlier call has finished. */
  takeTurn<Result>(options: OperationOptions, work: (turn: Turn) => Promise<Result>): Promise<Result> {
    const turn: Turn = {
      options,
      send: (method, fields) => this.#send(method, fields, options),
      lend: (source) => this.#lend(source),
      sourceWithId: (id) => this.#sources.get(id) ?? this.#refuseClosed(),
    };
    return this.#queue.run(async () => {
      try {
        return await work(turn);
      } finally {
        for (const source of this.#borrowed.splice(0)) this.#release(source);
      }
    });
  }

  /** Rebuilds the model on other data files, since its edits may have read the old. If one is refused, nothing changes. */
  rebind(options: OperationOptions, lend: (turn: Turn) => DataHandle[]): Promise<void> {
    return this.takeTurn(options, async (turn) => {
      const [log, connection, known] = [this.#log, this.#connection, this.#known];
      const request = encodeForCore({ method: "bind", data: lend(turn) });
      this.#log = log.map((entry) => (entry.method === "bind" ? { ...entry, request } : entry));
      this.#connection = undefined;
      try {
        await this.#connect(options, options.signal !== undefined);
      } catch (error) {
        [this.#log, this.#connection, this.#known] = [log, connection, known];
        if (this.#closed) connection?.end(new OnnxsmithError("CLOSED", "The model was closed."));
        throw error;
      }
      this.#endState();
      this.#borrowed = [];
      connection?.end(new OnnxsmithError("CLOSED", "The model has moved to other data files."));
    });
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#endState();
    this.#connection?.end(new OnnxsmithError("CLOSED", "The model was closed."));
    this.#connection = undefined;
    // A save in progress may still be reading.
    void this.#queue.run(() => {
      for (const source of [...this.#ids.keys()]) this.#release(source);
    });
  }

  #endState(): void {
    this.state.end();
    this.state = new Lifetime();
  }

  #refuseClosed(): never {
    throw new OnnxsmithError("CLOSED", "The model is closed.");
  }

  #lend(source: Source): SourceHandle {
    let id = this.#ids.get(source);
    if (id === undefined) {
      id = this.#nextId++;
      platform.retain(source);
      this.#ids.set(source, id);
      this.#sources.set(id, source);
      this.#borrowed.push(source);
    }
    return { id, size: source.size };
  }

  #release(source: Source): void {
    this.#sources.delete(this.#ids.get(source) ?? -1);
    this.#ids.delete(source);
    platform.release(source);
  }

  async #send<Method extends keyof Requests>(
    method: Method,
    fields: Requests[Method][0],
    options: OperationOptions,
  ): Promise<Requests[Method][1]> {
    const request = encodeForCore({ method, ...fields });
    const connection = await this.#connect(options, options.signal !== undefined && longRequests.has(method));
    const value = await this.#exchange(connection, request, options);
    if (stateChanges.has(method)) {
      this.#log.push({ method, request });
      this.#endState();
      this.#borrowed = [];
    }
    return value as Requests[Method][1];
  }

  async #connect({ signal, onProgress }: OperationOptions, interruptible: boolean): Promise<Connection> {
    if (this.#closed) this.#refuseClosed();
    throwIfCancelled(signal);
    const old = this.#connection;
    if (old && !old.ended && (old.interruptible || !interruptible)) return old;
    const connection = await platform.connect(interruptible);
    this.#connection = connection;
    this.#known = new Set();
    try {
      for (const { request } of this.#log) await this.#exchange(connection, request, { signal, onProgress });
      if (this.#isClosed()) this.#refuseClosed();
    } catch (error) {
      connection.end(new OnnxsmithError("CLOSED", "The model could not be restored."));
      throw error;
    }
    if (old?.ended) this.onRecover?.();
    return connection;
  }

  // A method, since the answer can change at any await.
  #isClosed(): boolean {
    return this.#closed;
  }

  async #exchange(
    connection: Connection,
    request: string,
    { signal, onProgress, write }: OperationOptions,
  ): Promise<unknown> {
    throwIfCancelled(signal);
    const added = [...this.#sources].filter(([id]) => !this.#known.has(id));
    const dropped = [...this.#known].filter((id) => !this.#sources.has(id));
    this.#known = new Set(this.#sources.keys());
    const cancel = (): void => connection.end(new OnnxsmithError("CANCELLED", "Cancelled.", { cause: signal?.reason }));
    const noOutput = (): never => {
      throw new Error("This operation writes a file: give it a `write` option.");
    };
    signal?.addEventListener("abort", cancel);
    try {
      const answer = await connection.send(
        { request, added, dropped },
        { write: write ?? noOutput, progress: (progress) => onProgress?.(progress) },
      );
      // A listener in this thread may have cancelled just as the core finished.
      if (connection.ended) throwIfCancelled(signal);
      this.heapBytes = answer.heapBytes;
      return answer.value;
    } catch (error) {
      if (error instanceof OnnxsmithError && error.code === "CRASHED") connection.end(error);
      if (error instanceof OnnxsmithError && error.code === "MODULE_UNAVAILABLE") {
        // The core was stopped in the middle of a call. It is replaced too, but there is no recovery to report.
        connection.end(error);
        this.#connection = undefined;
      }
      throw error;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }
}
