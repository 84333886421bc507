// The worker's side: the only code that calls ONNX Runtime. Its builds for the web and for Node have the same API.
import type * as Ort from "onnxruntime-web/wasm";
import type { TensorData } from "../../types.js";
import type { LoadRequest, ProfileRequest, Reply, Request, RunRequest } from "./protocol.js";

export type OrtModule = Pick<typeof Ort, "env" | "InferenceSession" | "Tensor">;

/** The runtime returns no profile: its native build writes a file, and the other prints. */
export interface TraceCatcher {
  /** Gives the session's options for that. */
  open(): Ort.InferenceSession.SessionOptions;
  close(): string;
}

/** Make it before the runtime starts, which takes hold of the console's function. */
export function consoleCatcher(): TraceCatcher {
  let lines: string[] = [];
  console.log = (line: string) => void lines.push(line);
  return {
    open() {
      lines = [];
      return {};
    },
    close: () => lines.splice(0).join("\n"),
  };
}

// Failures come back as errors, so nothing need be logged.
const FATAL_ONLY = 4;

function fromOrt({ type, dims, data }: Ort.Tensor): TensorData {
  // Where the platform has a Float16Array, the runtime returns one.
  const bits =
    type === "float16" && ArrayBuffer.isView(data) && new Uint16Array(data.buffer, data.byteOffset, data.length);
  return { dtype: type, shape: [...dims], data: bits || data } as TensorData;
}

export class Sessions {
  readonly #ort: OrtModule;
  readonly #options: Ort.InferenceSession.SessionOptions;
  readonly #catcher: TraceCatcher;
  readonly #sessions = new Map<number, Ort.InferenceSession>();

  constructor(ort: OrtModule, catcher: TraceCatcher, options: Ort.InferenceSession.SessionOptions = {}) {
    this.#ort = ort;
    this.#catcher = catcher;
    this.#options = options;
    ort.env.logLevel = "fatal";
    // Threads need headers that a plain static server does not send, and would let sums differ from run to run.
    ort.env.wasm.numThreads = 1;
  }

  /** The reply, and the buffers that can move with it. */
  async answer(request: Request): Promise<[Reply, ArrayBuffer[]]> {
    try {
      if (request.kind === "profile")
        return [{ ok: true, outputs: new Map(), trace: await this.#profile(request) }, []];
      if (request.kind === "load") await this.#load(request);
      if (request.kind === "release") await this.#release(request.session);
      const outputs = request.kind === "run" ? await this.#run(request) : new Map<string, TensorData>();
      const buffers = [...outputs.values()].flatMap(({ data }) =>
        ArrayBuffer.isView(data) ? [data.buffer as ArrayBuffer] : [],
      );
      return [{ ok: true, outputs }, buffers];
    } catch (error) {
      // A runtime that could not fetch its wasm never tries again, so its worker is as good as dead.
      const crashed =
        error instanceof WebAssembly.RuntimeError ||
        !(error instanceof Error) ||
        error.message.includes("no available backend");
      return [{ ok: false, message: error instanceof Error ? error.message : "an uncaught exception", crashed }, []];
    }
  }

  async #load(
    { session, model, files, optimize, instrumented }: Omit<LoadRequest, "kind">,
    further: Ort.InferenceSession.SessionOptions = {},
  ): Promise<void> {
    const graphOptimizationLevel = optimize ? "all" : "disabled";
    // The parallel mode plans no reuse of buffers, a search that takes the square of the number of nodes.
    const executionMode = instrumented ? "parallel" : "sequential";
    const options = {
      externalData: files,
      graphOptimizationLevel,
      executionMode,
      logSeverityLevel: FATAL_ONLY,
    } as const;
    this.#sessions.set(
      session,
      await this.#ort.InferenceSession.create(model, { ...this.#options, ...options, ...further }),
    );
  }

  async #run({ session: id, feeds }: RunRequest): Promise<Map<string, TensorData>> {
    const session = this.#sessions.get(id)!;
    const tensors = [...feeds].map(
      ([name, { dtype, data, shape }]) => [name, new this.#ort.Tensor(dtype as Ort.Tensor.Type, data, shape)] as const,
    );
    const names = session.outputMetadata.filter((output) => output.isTensor).map((output) => output.name);
    if (names.length === 0) return new Map();
    const outputs = await session.run(Object.fromEntries(tensors), names, { logSeverityLevel: FATAL_ONLY });
    return new Map(Object.entries(outputs).map(([name, tensor]) => [name, fromOrt(tensor)]));
  }

  async #profile(request: ProfileRequest): Promise<string> {
    const { session, runs } = request;
    let trace: string;
    try {
      await this.#load(request, { enableProfiling: true, ...this.#catcher.open() });
      for (const feeds of runs) await this.#run({ kind: "run", session, feeds });
      this.#sessions.get(session)!.endProfiling();
    } finally {
      await this.#release(session);
      trace = this.#catcher.close();
    }
    return trace;
  }

  async #release(id: number): Promise<void> {
    await this.#sessions.get(id)?.release();
    this.#sessions.delete(id);
  }
}
