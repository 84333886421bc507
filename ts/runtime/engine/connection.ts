// The worker that holds ONNX Runtime: it cannot freeze a page, it can be stopped, and a crash takes nothing else with it.
import { platform } from "#platform";
import type { WorkerPort } from "../../core/connection.js";
import type { Reply, Request } from "./protocol.js";

/** A worker takes half a second to start, but never gives memory back: keep it only for the next call of a series. */
const IDLE_MILLISECONDS = 3000;

/** Takes one request at a time. Once it has ended, every request fails. */
export class RuntimeConnection {
  static #idle: { connection: RuntimeConnection; timer: ReturnType<typeof setTimeout> } | undefined;

  readonly #port: WorkerPort<Request, Reply>;
  #lastWords: Reply | undefined;
  #settle: ((reply: Reply) => void) | undefined;

  private constructor(port: WorkerPort<Request, Reply>) {
    this.#port = port;
    port.listen(
      (reply) => (!reply.ok && reply.crashed ? this.end(reply.message) : this.#settle?.(reply)),
      (cause) => this.end(cause),
    );
  }

  static async open(): Promise<RuntimeConnection> {
    return RuntimeConnection.#takeIdle() ?? new RuntimeConnection(await platform.startRuntime());
  }

  static #takeIdle(): RuntimeConnection | undefined {
    const idle = RuntimeConnection.#idle;
    RuntimeConnection.#idle = undefined;
    clearTimeout(idle?.timer);
    return idle?.connection;
  }

  get ended(): boolean {
    return this.#lastWords !== undefined;
  }

  async send(request: Request, transfer: ArrayBuffer[] = []): Promise<Reply> {
    if (this.#lastWords) return this.#lastWords;
    this.#port.setBusy?.(true);
    const reply = await new Promise<Reply>((resolve) => {
      this.#settle = resolve;
      this.#port.post(request, transfer);
    });
    this.#port.setBusy?.(false);
    return reply;
  }

  /** Leaves it for the next `open`, for a while. */
  park(): void {
    if (this.ended) return;
    const endIdle = () => RuntimeConnection.#takeIdle()?.end();
    endIdle();
    const timer = setTimeout(endIdle, IDLE_MILLISECONDS);
    (timer as { unref?: () => void }).unref?.();
    RuntimeConnection.#idle = { connection: this, timer };
  }

  end(message = "it was stopped"): void {
    if (this.#lastWords) return;
    this.#lastWords = { ok: false, message, crashed: true };
    this.#port.terminate();
    this.#settle?.(this.#lastWords);
  }
}
