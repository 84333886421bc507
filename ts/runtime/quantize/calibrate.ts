// Runs a model on samples for the statistics that quantization wants. The core says what they are and reduces each
// inside the graph; here the runs are only combined, so memory does not grow with the number of samples.
import type { EditableModel } from "../../editable.js";
import type { QuantizeArguments } from "../../generated/arguments.js";
import type { QuantizationStatistic } from "../../results/quantize.js";
import type { EditReport, TensorData } from "../../types.js";
import type { Engine } from "../engine/engine.js";
import type { Results } from "../runner.js";
import type { SampleOptions } from "../samples/options.js";
import { runOnSamples } from "./sample_runs.js";

/** A run returns at most this many numbers, unless one statistic has more. The rest take further passes. */
const MOST_NUMBERS_IN_RUN = 1 << 26;

const sideOf = (triangle: number): number => Math.floor(Math.sqrt(2 * triangle));
const runLength = ({ combine, length }: QuantizationStatistic): number =>
  combine === "triangle" ? sideOf(length) ** 2 : length;

const COMBINE: Record<QuantizationStatistic["combine"], (total: Float32Array, run: Float32Array) => void> = {
  sum: (total, run) => run.forEach((number, index) => (total[index]! += number)),
  max: (total, run) => run.forEach((number, index) => (total[index] = Math.max(total[index]!, number))),
  largest(total, run) {
    const both = new Float32Array(2 * total.length);
    both.set(total);
    both.set(run, total.length);
    total.set(both.sort().reverse().subarray(0, total.length));
  },
  triangle(total, run) {
    const side = sideOf(total.length);
    for (let row = 0, index = 0; row < side; row++) {
      for (let at = row * side + row; at < (row + 1) * side; at++) total[index++]! += run[at]!;
    }
  },
};

function addRun(numbers: Float32Array, statistic: QuantizationStatistic, results: Results): void {
  const total = numbers.subarray(statistic.offset, statistic.offset + statistic.length);
  const length = runLength(statistic);
  for (const probe of statistic.probes) {
    const runs = (results.get(probe) as TensorData).data as Float32Array;
    for (let at = 0; at < runs.length; at += length) COMBINE[statistic.combine](total, runs.subarray(at, at + length));
  }
}

function inPasses(statistics: QuantizationStatistic[]): QuantizationStatistic[][] {
  const passes: QuantizationStatistic[][] = [];
  let filled = Infinity;
  for (const statistic of statistics) {
    const numbers = runLength(statistic) * statistic.probes.length;
    if (filled + numbers > MOST_NUMBERS_IN_RUN) {
      passes.push([]);
      filled = 0;
    }
    passes.at(-1)!.push(statistic);
    filled += numbers;
  }
  return passes;
}

/** The list that `quantize` takes as `statistics`. */
export async function calibrate(
  engine: Engine,
  model: EditableModel,
  args: QuantizeArguments,
  options: SampleOptions,
): Promise<Float32Array<ArrayBuffer>> {
  const probed = await model.copy(engine.options);
  try {
    const [report] = await probed.apply(
      { version: 1, steps: [{ ...args, op: "addQuantizationProbes" }] },
      engine.options,
    );
    const { statistics } = report as EditReport & { statistics: QuantizationStatistic[] };
    const numbers = new Float32Array(statistics.reduce((sum, { length }) => sum + length, 0));
    for (const pass of inPasses(statistics)) {
      const values = pass.flatMap(({ probes }) => probes);
      for await (const { result } of runOnSamples(engine, probed, options, values)) {
        for (const statistic of pass) addRun(numbers, statistic, result);
      }
    }
    return numbers;
  } finally {
    probed.close();
  }
}
