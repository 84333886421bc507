// The ranges of a model's float values. A probe reduces each inside the graph, so a run returns only a few numbers for it.
import type { EditableModel } from "../editable.js";
import { OnnxsmithError, quoted } from "../errors.js";
import type { ConvertToFloat16Arguments } from "../generated/arguments.js";
import type { Float16Result } from "../results/float16.js";
import type { ProbeRow, RangeEnd, ValueRanges } from "../results/runtime.js";
import type { CallOptions, EditReport, OperationOptions } from "../types.js";
import { Engine } from "./engine/engine.js";
import { checkInputOptions, symbolsOf, toFeeds } from "./inputs/given.js";
import type { InputOptions, InputValue } from "./inputs/options.js";
import { runTrials } from "./inputs/series.js";
import { Runner } from "./runner.js";
import type { Wanted } from "./runner.js";
import { checkSampleOptions } from "./samples/options.js";
import type { SampleOptions } from "./samples/options.js";
import { SampleSet } from "./samples/sample_set.js";

export interface MeasureOptions extends InputOptions, SampleOptions, CallOptions {
  /** Inputs that are the same for every sample. */
  inputs?: Record<string, InputValue>;
}

export type Float16Options = ConvertToFloat16Arguments & Omit<SampleOptions, "onWarning">;

/** With a NaN in the value, the ends are NaN. A value that never held an element has its ends the wrong way round. */
export interface Range {
  dtype: string;
  least: number;
  greatest: number;
  /** Infinity if there is no finite magnitude above zero. */
  smallest: number;
}

const GENERATED_TRIALS = 3;
/** What the probe makes of a zero when it looks for the smallest magnitude. */
const GREATEST_FLOAT32 = 2 ** 128 - 2 ** 104;

/** Gathers what probes measure. Values of one name in several scopes share a range. */
export class Ranges {
  /** In running order. */
  readonly byName = new Map<string, Range>();
  readonly probe: NonNullable<Wanted["probe"]> = {
    statistic: "range",
    read: (rows, numbers) => rows.forEach((row) => this.#read(row, numbers)),
  };

  add(name: string, range: Range): void {
    const known = this.byName.get(name) ?? range;
    this.byName.set(name, {
      dtype: known.dtype,
      least: Math.min(known.least, range.least),
      greatest: Math.max(known.greatest, range.greatest),
      smallest: Math.min(known.smallest, range.smallest),
    });
  }

  firstWithNaN(): string | undefined {
    return [...this.byName].find(([, range]) => Number.isNaN(range.least))?.[0];
  }

  // The numbers are those of BuildRange in the core.
  #read({ name, dtype, offset }: ProbeRow, numbers: Float32Array): void {
    if (numbers[offset + 3]! > 0) return this.add(name, { dtype, least: NaN, greatest: NaN, smallest: Infinity });
    const smallest = -numbers[offset + 2]!;
    this.add(name, {
      dtype,
      least: -numbers[offset + 1]!,
      greatest: numbers[offset]!,
      smallest: smallest < GREATEST_FLOAT32 ? smallest : Infinity,
    });
  }
}

/** The shortest decimal that reads back as this float32, which halves the size of a recipe. */
function toJsonNumber(number: number): RangeEnd {
  if (!Number.isFinite(number)) return String(number);
  const digits = [6, 7, 8].find((count) => Math.fround(Number(number.toPrecision(count))) === number) ?? 9;
  return Number(number.toPrecision(digits));
}

function toJson({ byName }: Ranges): ValueRanges {
  const filled = [...byName].filter(([, { least, greatest }]) => !(least > greatest));
  return Object.fromEntries(
    filled.map(([name, { least, greatest, smallest }]) => [
      name,
      [toJsonNumber(least), toJsonNumber(greatest), smallest < Infinity ? Number(toJsonNumber(smallest)) : null],
    ]),
  );
}

function measureAt(optimize: boolean, model: EditableModel, options: MeasureOptions): Promise<ValueRanges> {
  return Engine.use(options, async (engine) => {
    const runner = await Runner.of(model, engine.options, engine.lifetime);
    const { ports } = runner;
    checkInputOptions(ports.inputs, symbolsOf(ports.inputs), options);
    const given = toFeeds([...ports.inputs, ...ports.overridable], options.inputs ?? {});
    const trials = runTrials<Ranges>(engine, SampleSet.open(ports, given, options) ?? GENERATED_TRIALS, {
      inputs: ports.inputs,
      given,
      options,
      async run(feeds) {
        const ranges = new Ranges();
        await runner.run(engine, feeds, { values: [], optimize, seedRandom: true, probe: ranges.probe });
        return ranges;
      },
      isUseful: (ranges) => ranges.firstWithNaN() === undefined,
    });
    const all = new Ranges();
    for await (const { sample, result } of trials) {
      const spoilt = all.firstWithNaN() === undefined ? result.firstWithNaN() : undefined;
      if (spoilt !== undefined) {
        const inputs = sample === undefined ? "generated inputs" : quoted(sample);
        options.onWarning?.(`On ${inputs} the model computes NaN, first in ${quoted(spoilt)}.`);
      }
      for (const [name, range] of result.byName) all.add(name, range);
    }
    for (const warning of [...engine.runtime.warnings, ...runner.notes]) options.onWarning?.(warning);
    return toJson(all);
  });
}

/** A probe leaves the runtime little to optimize, and loads sooner without. But a few models run only with. */
export async function measureRanges(model: EditableModel, options: MeasureOptions): Promise<ValueRanges> {
  try {
    return await measureAt(false, model, options);
  } catch (error) {
    if (!(error instanceof OnnxsmithError) || error.code !== "RUNTIME") throw error;
    return measureAt(true, model, options);
  }
}

/** The recipe records the ranges and not the samples, so that a replay runs nothing. */
export async function convertWithSamples(
  model: EditableModel,
  { samples, image, sampleRate, sampleInput, ...args }: Float16Options,
  options: OperationOptions,
): Promise<EditReport & Float16Result> {
  checkSampleOptions({ samples, image, sampleRate, sampleInput });
  if (args.ranges !== undefined) {
    throw new OnnxsmithError(
      "BAD_ARGUMENT",
      "Give samples or ranges, not both: samples are measured for their ranges.",
    );
  }
  const warnings: string[] = [];
  const onWarning = (warning: string) => void warnings.push(warning);
  const { signal, onProgress } = options;
  const ranges = await measureRanges(model, { samples, image, sampleRate, sampleInput, onWarning, signal, onProgress });
  const report = await model.convertToFloat16({ ...args, ranges }, options);
  return { ...report, warnings: [...warnings, ...report.warnings] };
}
