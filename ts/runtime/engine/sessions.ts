// The worker's side: the only code that calls ONNX Runtime.
import { env, InferenceSession, Tensor } from "onnxruntime-web/wasm";
import type { TensorData } from "../../types.js";
import type { LoadRequest, Reply, Request, RunRequest } from "./protocol.js";

// Failures come back as errors, so nothing need be logged.
const FATAL_ONLY = 4;
env.logLevel = "fatal";
// Threads need headers that a plain static server does not send, and would let sums differ from run to run.
env.wasm.numThreads = 1;

const sessions = new Map<number, InferenceSession>();

async function load({ session, model, files, optimize }: LoadRequest): Promise<void> {
  const graphOptimizationLevel = optimize ? "all" : "disabled";
  const options = { externalData: files, graphOptimizationLevel, logSeverityLevel: FATAL_ONLY } as const;
  sessions.set(session, await InferenceSession.create(model, options));
}

function fromOrt({ type, dims, data }: Tensor): TensorData {
  // Where the platform has a Float16Array, the runtime returns one.
  const bits =
    type === "float16" && ArrayBuffer.isView(data) && new Uint16Array(data.buffer, data.byteOffset, data.length);
  return { dtype: type, shape: [...dims], data: bits || data } as TensorData;
}

async function run({ session: id, feeds }: RunRequest): Promise<Map<string, TensorData>> {
  const session = sessions.get(id)!;
  const tensors = [...feeds].map(
    ([name, { dtype, data, shape }]) => [name, new Tensor(dtype as Tensor.Type, data, shape)] as const,
  );
  const names = session.outputMetadata.filter((output) => output.isTensor).map((output) => output.name);
  if (names.length === 0) return new Map();
  const outputs = await session.run(Object.fromEntries(tensors), names, { logSeverityLevel: FATAL_ONLY });
  return new Map(Object.entries(outputs).map(([name, tensor]) => [name, fromOrt(tensor)]));
}

async function releaseAll(): Promise<void> {
  for (const session of sessions.values()) await session.release();
  sessions.clear();
}

/** The reply, and the buffers that can move with it. */
export async function answer(request: Request): Promise<[Reply, ArrayBuffer[]]> {
  try {
    if (request.kind === "load") await load(request);
    if (request.kind === "releaseAll") await releaseAll();
    const outputs = request.kind === "run" ? await run(request) : new Map<string, TensorData>();
    const buffers = [...outputs.values()].flatMap(({ data }) =>
      ArrayBuffer.isView(data) ? [data.buffer as ArrayBuffer] : [],
    );
    return [{ ok: true, outputs }, buffers];
  } catch (error) {
    const crashed = error instanceof WebAssembly.RuntimeError || !(error instanceof Error);
    return [{ ok: false, message: error instanceof Error ? error.message : "an uncaught exception", crashed }, []];
  }
}
