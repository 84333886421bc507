// The worker that holds ONNX Runtime: it cannot freeze a page, it can be stopped, and a crash takes nothing else with it.
import { platform } from "#platform";
import type { Lifetime } from "../../core/lifetime.js";
import { Queue } from "../../core/queue.js";
import type { Reply, Request, RuntimeWorker } from "./protocol.js";

/** A worker takes half a second to start, but never gives memory back: an empty one waits only for the next call of a series. */
const IDLE_MILLISECONDS = 3000;
const MOST_SESSIONS = 64;
/** A model takes about three times its size while it loads, and twice once its weights are packed. */
const [LOADING_COST, RESIDENT_COST] = [3, 2];

/** Takes one request at a time. Once it has ended, every request fails. */
export class RuntimeConnection {
  static #idle: RuntimeConnection | undefined;

  readonly worker: RuntimeWorker;
  readonly #requests = new Queue();
  /** By how long each is wanted, the least recently used first. */
  readonly #residents = new Map<Lifetime, { session: number; bytes: number }>();
  #sessionsMade = 0;
  #idleTimer: ReturnType<typeof setTimeout> | undefined;
  #lastWords: Reply | undefined;
  #settle: ((reply: Reply) => void) | undefined;

  private constructor(worker: RuntimeWorker) {
    this.worker = worker;
    worker.listen(
      (reply) => (!reply.ok && reply.crashed ? this.end(reply.message) : this.#settle?.(reply)),
      (cause) => this.end(cause),
    );
  }

  static async open(): Promise<RuntimeConnection> {
    const idle = RuntimeConnection.#idle;
    if (!idle) return new RuntimeConnection(await platform.startRuntime());
    RuntimeConnection.#idle = undefined;
    clearTimeout(idle.#idleTimer);
    return idle;
  }

  get ended(): boolean {
    return this.#lastWords !== undefined;
  }

  send(request: Request, transfer: ArrayBuffer[] = []): Promise<Reply> {
    return this.#requests.run(async () => {
      if (this.#lastWords) return this.#lastWords;
      this.worker.setBusy?.(true);
      const reply = await new Promise<Reply>((resolve) => {
        this.#settle = resolve;
        this.worker.post(request, transfer);
      });
      this.worker.setBusy?.(false);
      return reply;
    });
  }

  keptSession(lifetime: Lifetime): number | undefined {
    const resident = this.#residents.get(lifetime);
    if (!resident) return undefined;
    this.#residents.delete(lifetime);
    this.#residents.set(lifetime, resident);
    return resident.session;
  }

  /** Releases as many sessions as it takes to load a model of this size, and gives the new one's number. */
  makeRoom(bytes: number): number {
    let needed = LOADING_COST * bytes;
    for (const resident of this.#residents.values()) needed += RESIDENT_COST * resident.bytes;
    for (const [lifetime, resident] of this.#residents) {
      if (needed <= this.worker.roomBytes && this.#residents.size < MOST_SESSIONS) break;
      needed -= RESIDENT_COST * resident.bytes;
      this.#release(lifetime);
    }
    return this.#sessionsMade++;
  }

  keep(lifetime: Lifetime, session: number, bytes: number): void {
    this.#residents.set(lifetime, { session, bytes });
    lifetime.onEnd(() => this.#release(lifetime));
  }

  /** Leaves it for the next `open`: for as long as it holds a session, and a while longer. */
  park(): void {
    const other = RuntimeConnection.#idle;
    if (this.ended || (other && other.#residents.size > this.#residents.size)) return this.end();
    other?.end();
    RuntimeConnection.#idle = this;
    this.#endSoonIfEmpty();
  }

  end(message = "it was stopped"): void {
    if (this.#lastWords) return;
    if (RuntimeConnection.#idle === this) RuntimeConnection.#idle = undefined;
    this.#lastWords = { ok: false, message, crashed: true };
    this.#residents.clear();
    this.worker.terminate();
    this.#settle?.(this.#lastWords);
  }

  #release(lifetime: Lifetime): void {
    const resident = this.#residents.get(lifetime);
    if (!resident) return;
    this.#residents.delete(lifetime);
    void this.send({ kind: "release", session: resident.session });
    this.#endSoonIfEmpty();
  }

  #endSoonIfEmpty(): void {
    if (RuntimeConnection.#idle !== this || this.#residents.size > 0) return;
    this.#idleTimer = setTimeout(() => this.end(), IDLE_MILLISECONDS);
    (this.#idleTimer as { unref?: () => void }).unref?.();
  }
}
