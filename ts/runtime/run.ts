import type { Lifetime } from "../core/lifetime.js";
import { Queue } from "../core/queue.js";
import type { EditableModel } from "../editable.js";
import { OnnxsmithError, throwIfCancelled } from "../errors.js";
import type { CallOptions, TensorData } from "../types.js";
import { Engine } from "./engine/engine.js";
import { checkInputOptions, symbolsOf, toFeeds } from "./inputs/given.js";
import type { InputOptions, InputValue } from "./inputs/options.js";
import { runTrials } from "./inputs/series.js";
import { resultNamed, Runner } from "./runner.js";
import type { Results } from "./runner.js";
import type { SampleOptions } from "./samples/options.js";
import { SampleSet } from "./samples/sample_set.js";
import { hasNaN } from "./tensors.js";

export interface RunOptions extends InputOptions, SampleOptions, CallOptions {
  /** The values to return: outputs, or any inner ones. The default is the model's outputs. */
  outputs?: readonly string[];
  /** False switches off ONNX Runtime's own graph optimizations. */
  optimize?: boolean;
  /** Rounds each float16 value as a GPU does. ONNX Runtime otherwise computes them in float32. */
  roundFloat16?: boolean;
  /** Receives the inputs of the run, the generated ones too. */
  onInputs?: (inputs: Record<string, TensorData>) => void;
}

type Tensors = Record<string, TensorData>;

/** Enough to go back and forth between the outputs and some inner values. */
const KEPT_SESSIONS = 2;

function toRecord(results: Results, names: string[]): Tensors {
  const entries = names.flatMap((name) => {
    const value = resultNamed(results, name);
    return Array.isArray(value)
      ? value.map((item, index) => [`${name}[${index}]`, item] as const)
      : [[name, value] as const];
  });
  return Object.fromEntries(entries);
}

async function runOnce(
  runner: Runner,
  engine: Engine,
  inputs: Record<string, InputValue>,
  options: RunOptions,
): Promise<Tensors> {
  const { ports } = runner;
  const values = [...new Set(options.outputs ?? ports.outputs.map((output) => output.name))];
  if (values.length === 0) throw new OnnxsmithError("BAD_ARGUMENT", "There are no outputs to compute: name a value.");
  checkInputOptions(ports.inputs, symbolsOf(ports.inputs), options);
  const given = toFeeds([...ports.inputs, ...ports.overridable], inputs);
  const samples = SampleSet.open(ports, given, options);
  if (samples && samples.size > 1) {
    const message = `A run takes one sample, and there are ${samples.size}. Go through them with readSamples.`;
    throw new OnnxsmithError("BAD_ARGUMENT", message);
  }
  const wanted = { values, optimize: options.optimize ?? true, round: options.roundFloat16 ?? false };
  const trials = runTrials<Results>(engine, samples ?? 1, {
    inputs: ports.inputs,
    given,
    options,
    run: (feeds) => runner.run(engine, feeds, wanted),
    isUseful: (results) => ![...results.values()].some(hasNaN),
  });
  const { feeds, result } = (await trials.next()).value!;
  for (const warning of [...engine.runtime.warnings, ...runner.notes]) options.onWarning?.(warning);
  options.onInputs?.(Object.fromEntries(feeds));
  return toRecord(result, values);
}

/** The runs of one model. They take turns, so that all use the session of the first until the model changes. */
class Runs {
  readonly #turns = new Queue();
  #runner: Runner | undefined;

  run(
    model: EditableModel,
    state: Lifetime,
    inputs: Record<string, InputValue>,
    options: RunOptions,
  ): Promise<Tensors> {
    const { signal, onProgress } = options;
    const turn = this.#turns.run(() =>
      Engine.use(options, async (engine) => {
        if (this.#runner?.lifetime !== state) this.#runner = await Runner.of(model, { signal, onProgress }, state);
        try {
          return await runOnce(this.#runner, engine, inputs, options);
        } finally {
          this.#runner.keepLatestSessions(KEPT_SESSIONS);
        }
      }),
    );
    return unlessCancelled(turn, signal);
  }
}

/** A call that is still waiting for its turn ends at once too. */
async function unlessCancelled<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  let stop = (): void => undefined;
  const stopped = new Promise<void>((resolve) => (stop = resolve));
  signal?.addEventListener("abort", stop);
  try {
    await Promise.race([work, stopped]);
    throwIfCancelled(signal);
    return await work;
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}

const runsOf = new WeakMap<EditableModel, Runs>();

/** `state` ends when the model changes or closes. */
export function runModel(
  model: EditableModel,
  state: Lifetime,
  inputs: Record<string, InputValue>,
  options: RunOptions,
): Promise<Tensors> {
  const runs = runsOf.get(model) ?? new Runs();
  runsOf.set(model, runs);
  return runs.run(model, state, inputs, options);
}
