// How far a quantized model's outputs are from the original's, on the first few samples.
import type { EditableModel } from "../../editable.js";
import type { Engine } from "../engine/engine.js";
import type { Results } from "../runner.js";
import type { SampleOptions } from "../samples/options.js";
import { isFloat } from "../tensors.js";
import { combine, compareValues, NOTHING_COMPARED, signalToNoiseOf } from "../verify/metrics.js";
import { runOnSamples, type SampleRun } from "./sample_runs.js";

const MOST_SAMPLES = 8;
const MOST_HELD_BYTES = 1 << 27;

export interface OutputQuality {
  name: string;
  /** In decibels; -Infinity if the output has NaN or another shape. */
  snr: number;
}

const bytesOf = (results: Results): number =>
  [...results.values()].flat().reduce((sum, { data }) => sum + (ArrayBuffer.isView(data) ? data.byteLength : 0), 0);

export async function referenceRuns(
  engine: Engine,
  original: EditableModel,
  options: SampleOptions,
): Promise<SampleRun[]> {
  const runs = [];
  let held = 0;
  for await (const run of runOnSamples(engine, original, options)) {
    held += bytesOf(run.result);
    if (runs.push(run) === MOST_SAMPLES || held > MOST_HELD_BYTES) break;
  }
  return runs;
}

/** The worst first. Labels and other whole numbers count only where no output is float. */
export async function qualityOf(
  engine: Engine,
  quantized: EditableModel,
  reference: SampleRun[],
): Promise<OutputQuality[]> {
  const all = [...reference[0]!.result];
  const floats = all.filter(([, value]) => [value].flat().some(({ dtype }) => isFloat(dtype)));
  const tallies = new Map((floats.length > 0 ? floats : all).map(([name]) => [name, NOTHING_COMPARED]));
  let index = 0;
  for await (const { result } of runOnSamples(engine, quantized, reference)) {
    const expected = reference[index++]!.result;
    for (const [name, tally] of tallies)
      tallies.set(name, combine(tally, compareValues(expected.get(name)!, result.get(name)!, {})));
  }
  return [...tallies]
    .map(([name, tally]) => ({ name, snr: tally.problem === undefined ? signalToNoiseOf(tally) : -Infinity }))
    .sort((left, right) => (left.snr < right.snr ? -1 : 1));
}
