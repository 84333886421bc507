// How far a quantized model's outputs are from the original's, on the first few samples.
import type { EditableModel } from "../../editable.js";
import type { Engine } from "../engine/engine.js";
import { runTrials } from "../inputs/series.js";
import { Runner } from "../runner.js";
import type { Results } from "../runner.js";
import type { SampleOptions } from "../samples/options.js";
import { SampleSet } from "../samples/sample_set.js";
import { isFloat } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import { combine, compareValues, NOTHING_COMPARED, signalToNoiseOf } from "../verify/metrics.js";

const MOST_SAMPLES = 8;
const MOST_HELD_BYTES = 1 << 27;

export interface OutputQuality {
  name: string;
  /** In decibels; -Infinity if the output has NaN or another shape. */
  snr: number;
}

const tensorsOf = (results: Results) => [...results.values()].flat();
const bytesOf = (results: Results): number =>
  tensorsOf(results).reduce((sum, { data }) => sum + (ArrayBuffer.isView(data) ? data.byteLength : 0), 0);

async function withRunner<Result>(
  engine: Engine,
  model: EditableModel,
  work: (runner: Runner, run: (feeds: Feeds) => Promise<Results>) => Promise<Result>,
): Promise<Result> {
  const lifetime = engine.lifetime.part();
  try {
    const runner = await Runner.of(model, engine.options, lifetime);
    const wanted = { values: runner.ports.outputs.map(({ name }) => name), optimize: true, seedRandom: true };
    return await work(runner, (feeds) => runner.run(engine, feeds, wanted));
  } finally {
    lifetime.end();
  }
}

export class Reference {
  readonly #engine: Engine;
  readonly #runs: { feeds: Feeds; result: Results }[] = [];

  private constructor(engine: Engine) {
    this.#engine = engine;
  }

  static of(engine: Engine, original: EditableModel, options: SampleOptions): Promise<Reference> {
    return withRunner(engine, original, async ({ ports }, run) => {
      const reference = new Reference(engine);
      const samples = SampleSet.open(ports, new Map(), { ...options, ...engine.options }, MOST_SAMPLES)!;
      const setting = { inputs: ports.inputs, given: new Map(), options: {}, run, isUseful: () => true };
      let held = 0;
      for await (const trial of runTrials<Results>(engine, samples, setting)) {
        reference.#runs.push(trial);
        if ((held += bytesOf(trial.result)) > MOST_HELD_BYTES) break;
      }
      return reference;
    });
  }

  get size(): number {
    return this.#runs.length;
  }

  /** The worst first. Labels and other whole numbers count only where no output is float. */
  judge(quantized: EditableModel): Promise<OutputQuality[]> {
    return withRunner(this.#engine, quantized, async (_, run) => {
      const all = [...this.#runs[0]!.result];
      const floats = all.filter(([, value]) => [value].flat().some(({ dtype }) => isFloat(dtype)));
      const tallies = new Map((floats.length > 0 ? floats : all).map(([name]) => [name, NOTHING_COMPARED]));
      for (const { feeds, result } of this.#runs) {
        const results = await run(feeds);
        for (const [name, tally] of tallies)
          tallies.set(name, combine(tally, compareValues(result.get(name)!, results.get(name)!, {}, name)));
      }
      return [...tallies]
        .map(([name, tally]) => ({ name, snr: tally.problem === undefined ? signalToNoiseOf(tally) : -Infinity }))
        .sort((left, right) => (left.snr < right.snr ? -1 : 1));
    });
  }
}
