// The runs of one call: one for each sample, or several on generated inputs.
import type { Engine } from "../engine/engine.js";
import { naming } from "../messages.js";
import type { SampleSet } from "../samples/sample_set.js";
import { TrialSearch } from "./trials.js";
import type { Trial, TrialSetting } from "./trials.js";

/** Gives at least one. With a count, it gives no more if all inputs are given. */
export async function* runTrials<Result>(
  engine: Engine,
  samplesOrCount: SampleSet | number,
  setting: TrialSetting<Result>,
): AsyncGenerator<Trial<Result> & { sample?: string }, undefined> {
  if (typeof samplesOrCount === "number") {
    const search = new TrialSearch(setting);
    for (let trial = 0; trial < (search.varies ? samplesOrCount : 1); trial++) yield await search.next();
    return;
  }
  engine.position = { done: 0, total: samplesOrCount.size };
  for await (const { name, feeds } of samplesOrCount.read()) {
    yield { sample: name, ...(await naming(name, () => new TrialSearch({ ...setting, given: feeds }).next())) };
    engine.position.done++;
  }
}
