// Runs of one model in a session that is freed as soon as they end, since quantizing loads several large ones in turn.
import type { EditableModel } from "../../editable.js";
import type { Engine } from "../engine/engine.js";
import { runTrials } from "../inputs/series.js";
import { Runner } from "../runner.js";
import type { Results } from "../runner.js";
import type { SampleOptions } from "../samples/options.js";
import { SampleSet } from "../samples/sample_set.js";
import type { Feeds } from "../tensors.js";

export interface SampleRun {
  feeds: Feeds;
  result: Results;
}

/** Gives the model's outputs, or else these inner `values`, for each sample or for each of some earlier runs. */
export async function* runOnSamples(
  engine: Engine,
  model: EditableModel,
  samples: SampleOptions | readonly SampleRun[],
  values?: string[],
): AsyncGenerator<SampleRun> {
  const lifetime = engine.lifetime.part();
  try {
    const runner = await Runner.of(model, engine.options, lifetime);
    const { inputs, outputs } = runner.ports;
    const wanted = { values: values ?? outputs.map(({ name }) => name), optimize: !values, seedRandom: true };
    const run = (feeds: Feeds) => runner.run(engine, feeds, wanted);
    if (Symbol.iterator in samples) {
      for (const { feeds } of samples) yield { feeds, result: await run(feeds) };
      return;
    }
    const set = SampleSet.open(runner.ports, new Map(), { ...samples, ...engine.options })!;
    yield* runTrials<Results>(engine, set, { inputs, given: new Map(), options: {}, run, isUseful: () => true });
  } finally {
    lifetime.end();
  }
}
