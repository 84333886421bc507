import { fromFailure, OnnxsmithError, toFailure } from "../errors.js";
import { workerUnavailable } from "./modules.js";
import type { Answer, Core, Envelope, FromWorker, Listeners, ToWorker } from "./protocol.js";

/** The way to one instance of the core. It takes one request at a time. */
export interface Connection {
  /** Whether `end` can stop a request that is running. */
  readonly interruptible: boolean;
  readonly ended: boolean;
  send(envelope: Envelope, listeners: Listeners): Promise<Answer>;
  /** A running request rejects with `reason`. */
  end(reason: OnnxsmithError): void;
}

/** What Node's and browsers' workers have in common. */
export interface WorkerPort<Sent = ToWorker, Received = FromWorker> {
  post(message: Sent, transfer?: ArrayBuffer[]): void;
  listen(onMessage: (message: Received) => void, onDeath: (cause: string, scriptIsMissing?: boolean) => void): void;
  /** An idle worker must not keep a process alive. */
  setBusy?(busy: boolean): void;
  terminate(): void;
}

interface Pending {
  listeners: Listeners;
  resolve(answer: Answer): void;
  reject(error: OnnxsmithError): void;
}

export class WorkerConnection implements Connection {
  readonly interruptible = true;
  readonly #port: WorkerPort;
  readonly #core: Core;
  #pending: Pending | undefined;
  #endedBy: OnnxsmithError | undefined;

  constructor(port: WorkerPort, core: Core) {
    this.#port = port;
    this.#core = core;
    port.listen(
      (message) => this.#receive(message),
      (cause, scriptIsMissing) =>
        this.end(
          scriptIsMissing
            ? workerUnavailable(cause)
            : new OnnxsmithError("CRASHED", `The core's worker died (${cause}). Nothing was changed.`),
        ),
    );
    port.post({ core });
  }

  get ended(): boolean {
    return this.#endedBy !== undefined;
  }

  send(envelope: Envelope, listeners: Listeners): Promise<Answer> {
    if (this.#endedBy) return Promise.reject(this.#endedBy);
    return new Promise((resolve, reject) => {
      this.#pending = { listeners, resolve, reject };
      this.#port.setBusy?.(true);
      this.#port.post({ envelope });
    });
  }

  end(reason: OnnxsmithError): void {
    if (this.#endedBy) return;
    this.#endedBy = reason;
    this.#port.terminate();
    this.#takePending()?.reject(reason);
  }

  #takePending(): Pending | undefined {
    const pending = this.#pending;
    this.#pending = undefined;
    this.#port.setBusy?.(false);
    return pending;
  }

  #receive(message: FromWorker): void {
    // A later worker then replays this one's edits with no download, which may no longer be possible.
    if ("loaded" in message) return void Object.assign(this.#core.onDemand, message.loaded);
    if ("answer" in message) return this.#takePending()?.resolve(message.answer);
    if ("failure" in message) return this.#takePending()?.reject(fromFailure(message.failure));
    try {
      if ("bytes" in message) this.#pending?.listeners.write(message.bytes);
      else this.#pending?.listeners.progress(message.progress);
    } catch (error) {
      this.end(fromFailure(toFailure(error, "IO")));
    }
  }
}
