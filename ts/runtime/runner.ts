// One open model, run on an engine for whichever of its values are wanted.
import type { EditableModel as Model } from "../editable.js";
import { OnnxsmithError, quoted } from "../errors.js";
import type { RunnableCopy, RuntimeInterface, RuntimeValues } from "../results/runtime.js";
import type { CallOptions, TensorData } from "../types.js";
import type { Engine, Program } from "./engine/engine.js";
import { elementCount } from "./tensors.js";
import type { Feeds, RunValue } from "./tensors.js";

export interface Wanted {
  values: string[];
  /** Wanted in dequantized form. */
  twins?: string[];
  optimize: boolean;
  seedRandom?: boolean;
}

/** By name. A value that turns out to be no tensor, and that nothing could stand for, is left out. */
export type Results = Map<string, RunValue>;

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
  readonly #model: Model;
  readonly #wanted: Wanted;
  readonly #options: CallOptions;
  reusable = true;
  #fetches: RunnableCopy["fetches"] = [];

  constructor(model: Model, wanted: Wanted, options: CallOptions) {
    this.#model = model;
    this.#wanted = wanted;
    this.#options = options;
  }

  async compile(): ReturnType<Program["compile"]> {
    const { optimize, ...request } = this.#wanted;
    const pieces: Uint8Array[] = [];
    const write = (piece: Uint8Array) => void pieces.push(piece);
    const copy = await this.#model.query<RunnableCopy>("runnableCopy", request, { ...this.#options, write });
    this.#fetches = copy.fetches;
    this.reusable = !copy.seeded;
    return { model: copy.model, files: splitStream(pieces, copy.files), optimize };
  }

  resultsFrom(outputs: Map<string, TensorData>): Results {
    const results: Results = new Map();
    [...this.#wanted.values, ...(this.#wanted.twins ?? [])].forEach((name, index) => {
      const { elements, itemDims } = this.#fetches[index]!;
      const tensor = outputs.get(elements);
      if (tensor) results.set(name, itemDims === undefined ? tensor : splitSequence(tensor, outputs.get(itemDims)!));
    });
    return results;
  }
}

export class Runner {
  readonly ports: RuntimeInterface;
  readonly #model: Model;
  readonly #engine: Engine;
  readonly #programs = new Map<string, RunnableProgram>();
  #inner: Promise<RuntimeValues> | undefined;

  private constructor(model: Model, engine: Engine, ports: RuntimeInterface) {
    this.#model = model;
    this.#engine = engine;
    this.ports = ports;
  }

  static async of(model: Model, engine: Engine): Promise<Runner> {
    return new Runner(model, engine, await model.query<RuntimeInterface>("runtimeInterface", {}, engine.options));
  }

  inner(): Promise<RuntimeValues> {
    return (this.#inner ??= this.#model.query<RuntimeValues>("runtimeValues", {}, this.#engine.options));
  }

  async run(feeds: Feeds, wanted: Wanted): Promise<Results> {
    const key = JSON.stringify(wanted);
    const program = this.#programs.get(key) ?? new RunnableProgram(this.#model, wanted, this.#engine.options);
    this.#programs.set(key, program);
    return program.resultsFrom(await this.#engine.run(program, feeds));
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
