// One open model, run on an engine for whichever of its values are wanted.
import type { Lifetime } from "../core/lifetime.js";
import type { EditableModel } from "../editable.js";
import { OnnxsmithError, quoted } from "../errors.js";
import type { ProbeRow, RunnableCopy, RuntimeInterface, RuntimeValues } from "../results/runtime.js";
import type { CallOptions, TensorData } from "../types.js";
import type { Engine, Program } from "./engine/engine.js";
import { TooNew } from "./engine/failures.js";
import { Lowering } from "./lowering.js";
import { elementCount } from "./tensors.js";
import type { Feeds, RunValue } from "./tensors.js";

export interface Wanted {
  values: string[];
  /** Wanted in dequantized form. */
  twins?: string[];
  optimize: boolean;
  seedRandom?: boolean;
  /** Round each float16 value as a GPU does. A model that has such values then runs without optimizations. */
  round?: boolean;
  /** Measures every float value. */
  probe?: { statistic: string; read(rows: ProbeRow[], numbers: Float32Array): void };
}

/** By name. A value that turns out to be no tensor, and that nothing could stand for, is left out. */
export type Results = Map<string, RunValue>;

type CopyRequest = Omit<Wanted, "probe"> & { statistic?: string; overridden: string[]; tagNodes?: boolean };

/** Sorts a stream of bytes into files of known sizes. */
function splitStream(pieces: Uint8Array[], files: RunnableCopy["files"]): { path: string; data: Uint8Array }[] {
  const waiting = pieces.reverse();
  return files.map(({ path, size }) => {
    const data = new Uint8Array(size);
    for (let filled = 0; filled < size;) {
      const piece = waiting.pop()!;
      const used = Math.min(piece.length, size - filled);
      data.set(piece.subarray(0, used), filled);
      if (used < piece.length) waiting.push(piece.subarray(used));
      filled += used;
    }
    return { path, data };
  });
}

function splitSequence({ dtype, data }: TensorData, itemDims: TensorData): TensorData[] {
  const items: TensorData[] = [];
  let [shape, start]: [number[], number] = [[], 0];
  for (const size of itemDims.data as BigInt64Array) {
    if (size >= 0) {
      shape.push(Number(size));
      continue;
    }
    items.push({ dtype, shape, data: data.slice(start, (start += elementCount(shape))) } as TensorData);
    shape = [];
  }
  return items;
}

class RunnableProgram implements Program {
  readonly lifetime: Lifetime;
  readonly #source: Lowering;
  readonly #request: CopyRequest;
  reusable = true;
  nodes: RunnableCopy["nodes"];
  #copy: Pick<RunnableCopy, "fetches" | "probe"> = { fetches: [] };

  constructor(source: Lowering, request: CopyRequest, lifetime: Lifetime) {
    this.#source = source;
    this.#request = request;
    this.lifetime = lifetime;
  }

  async compile({ options, runtime }: Engine): ReturnType<Program["compile"]> {
    const { optimize, ...request } = this.#request;
    const { model, irVersion } = this.#source;
    const pieces: Uint8Array[] = [];
    const write = (piece: Uint8Array) => void pieces.push(piece);
    const args = { ...request, irVersion, native: runtime.native };
    const copy = await model.query<RunnableCopy>("runnableCopy", args, { ...options, write });
    this.#copy = { fetches: copy.fetches, probe: copy.probe };
    this.nodes = copy.nodes;
    this.reusable = !copy.seeded;
    const instrumented = request.round === true || copy.probe !== undefined;
    return { model: copy.model, files: splitStream(pieces, copy.files), optimize, instrumented };
  }

  resultsFrom(outputs: Map<string, TensorData>, wanted: Wanted): Results {
    const { fetches, probe } = this.#copy;
    if (probe) wanted.probe?.read(probe.rows, outputs.get(probe.numbers)!.data as Float32Array);
    const results: Results = new Map();
    [...wanted.values, ...(wanted.twins ?? [])].forEach((name, index) => {
      const { elements, itemDims } = fetches[index]!;
      const tensor = outputs.get(elements);
      if (tensor) results.set(name, itemDims === undefined ? tensor : splitSequence(tensor, outputs.get(itemDims)!));
    });
    return results;
  }
}

export class Runner {
  readonly model: EditableModel;
  readonly ports: RuntimeInterface;
  /** Its sessions are kept this long. The model must not change in that time. */
  readonly lifetime: Lifetime;
  readonly #lowering: Lowering;
  /** The least recently used first. */
  readonly #programs = new Map<string, RunnableProgram>();
  #inner: Promise<RuntimeValues> | undefined;

  private constructor(model: EditableModel, ports: RuntimeInterface, lifetime: Lifetime) {
    this.model = model;
    this.ports = ports;
    this.lifetime = lifetime;
    this.#lowering = new Lowering(model, ports, lifetime);
  }

  static async of(model: EditableModel, options: CallOptions, lifetime: Lifetime): Promise<Runner> {
    return new Runner(model, await model.query<RuntimeInterface>("runtimeInterface", {}, options), lifetime);
  }

  /** How what has run differs from the model. */
  get notes(): string[] {
    return this.#lowering.notes;
  }

  inner(options: CallOptions): Promise<RuntimeValues> {
    return (this.#inner ??= this.model.query<RuntimeValues>("runtimeValues", {}, options));
  }

  async run(engine: Engine, feeds: Feeds, wanted: Wanted): Promise<Results> {
    const program = this.#programFor(wanted, feeds);
    for (;;) {
      try {
        return program.resultsFrom(await engine.run(program, feeds), wanted);
      } catch (error) {
        if (!(error instanceof TooNew)) throw error;
        await this.#lowering.meet(error, engine.options);
      }
    }
  }

  /** Run it first, which lowers it if need be. `ownIds` is false if the nodes are those of a lowered copy. */
  async profile(
    engine: Engine,
    runs: Feeds[],
    wanted: Wanted,
  ): Promise<{ trace: string; nodes: NonNullable<RunnableCopy["nodes"]>; ownIds: boolean }> {
    const program = new RunnableProgram(
      this.#lowering,
      { ...this.#requestFor(wanted, runs[0]!), tagNodes: true },
      this.lifetime,
    );
    const trace = await engine.profile(program, runs);
    return { trace, nodes: program.nodes!, ownIds: this.#lowering.model === this.model };
  }

  /** Each choice of values has a session of its own, with its own copy of the weights. */
  keepLatestSessions(count: number): void {
    for (const [key, program] of [...this.#programs].slice(0, -count)) {
      program.lifetime.end();
      this.#programs.delete(key);
    }
  }

  #requestFor({ probe, ...wanted }: Wanted, feeds: Feeds): CopyRequest {
    const round = wanted.round === true && this.ports.float16 === "computed";
    const overridden = this.ports.overridable.map(({ name }) => name).filter((name) => feeds.has(name));
    // The runtime's optimizations remove the nodes that make it round.
    return { ...wanted, overridden, round, optimize: wanted.optimize && !round, statistic: probe?.statistic };
  }

  #programFor(wanted: Wanted, feeds: Feeds): RunnableProgram {
    const request = this.#requestFor(wanted, feeds);
    const key = JSON.stringify(request);
    const program = this.#programs.get(key) ?? new RunnableProgram(this.#lowering, request, this.lifetime.part());
    this.#programs.delete(key);
    this.#programs.set(key, program);
    return program;
  }
}

export function resultNamed(results: Results, name: string): RunValue {
  const value = results.get(name);
  if (value) return value;
  throw new OnnxsmithError(
    "UNSUPPORTED",
    `${quoted(name)} is no tensor, so ONNX Runtime cannot return it to JavaScript.`,
  );
}
