// `quantize` with samples: measures, finds the precisions that keep a stated quality, and reports the outputs' error.
import type { EditableModel } from "../../editable.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { QuantizeArguments } from "../../generated/arguments.js";
import type { QuantizedLayer, QuantizeResult } from "../../results/quantize.js";
import type { EditReport, OperationOptions } from "../../types.js";
import { Engine } from "../engine/engine.js";
import { writeNpy } from "../npz.js";
import { checkSampleOptions } from "../samples/options.js";
import type { SampleOptions } from "../samples/options.js";
import { decibels } from "../verify/metrics.js";
import { calibrate } from "./calibrate.js";
import { type OutputQuality, qualityOf, referenceRuns } from "./quality.js";

export interface QuantizeOptions extends QuantizeArguments, Omit<SampleOptions, "onWarning"> {
  /** The signal-to-noise ratio, in decibels, that every output is to keep on the samples. */
  minSnr?: number;
}

export interface QuantizeReport extends EditReport, QuantizeResult {
  /** With samples: the worst first. */
  outputs?: OutputQuality[];
  /** With samples: the file that the recipe's step names. Keep it to replay the recipe, or to quantize again. */
  statistics?: File;
}

type Precisions = Record<string, "wide" | "float">;

/** Weights of 8 bits leave about this share of the noise, and float weights take so many times their room. */
const [WIDE_NOISE_SHARE, FLOAT_COST] = [0.01, 4];

/** Each step raises one layer's precision. Those that remove the most noise for their size come first. */
function ladderOf(layers: QuantizedLayer[]): [string, Precisions[string]][] {
  const steps = layers.flatMap(({ output, snr, weights, canWiden }) => {
    const gain = 10 ** (-snr / 10) / Math.sqrt(weights);
    const float = { output, to: "float" as const, gain: (gain * (canWiden ? WIDE_NOISE_SHARE : 1)) / FLOAT_COST };
    return canWiden ? [{ output, to: "wide" as const, gain }, float] : [float];
  });
  // The last step would leave nothing quantized.
  return steps
    .sort((left, right) => right.gain - left.gain)
    .slice(0, -1)
    .map(({ output, to }) => [output, to]);
}

/** Bisects for the fewest steps of the ladder that keep the outputs at `minSnr`. */
async function findPrecisions(
  given: Record<string, string>,
  minSnr: number,
  attempt: (precisions: Record<string, string>) => Promise<{ layers: QuantizedLayer[]; outputs: OutputQuality[] }>,
): Promise<{ precisions: Record<string, string>; outputs: OutputQuality[] }> {
  const holds = (outputs: OutputQuality[]) => outputs.every(({ snr }) => snr >= minSnr);
  const first = await attempt(given);
  if (holds(first.outputs)) return { precisions: given, outputs: first.outputs };
  const ladder = ladderOf(first.layers);
  let [failing, holding, closest] = [0, ladder.length + 1, first.outputs];
  let found;
  while (holding - failing > 1) {
    const steps = Math.floor((failing + holding) / 2);
    const precisions = { ...given, ...Object.fromEntries(ladder.slice(0, steps)) };
    const { outputs } = await attempt(precisions);
    if (holds(outputs)) [holding, found] = [steps, { precisions, outputs }];
    else [failing, closest] = [steps, outputs];
  }
  if (found) return found;
  const { name, snr } = closest[0]!;
  const message = `No choice of layers keeps ${decibels(minSnr)}: with only one quantized, ${quoted(name)} has ${decibels(snr)}.`;
  throw new OnnxsmithError("CHANGES_RESULT", message);
}

function describeQuality(outputs: OutputQuality[], samples: number): string {
  const worst = outputs.slice(0, 3).map(({ name, snr }) => `${quoted(name)} ${decibels(snr)}`);
  const rest = outputs.length > worst.length ? `; the other ${outputs.length - worst.length} outputs have more` : "";
  return `Signal-to-noise ratio on ${samples} of the samples: ${worst.join(", ")}${rest}.`;
}

/** The recipe records the statistics and the precisions, so that a replay runs nothing. */
export async function quantizeWithSamples(
  model: EditableModel,
  { samples, image, sampleRate, sampleInput, minSnr, ...own }: QuantizeOptions,
  options: OperationOptions,
): Promise<QuantizeReport> {
  const warnings = new Set<string>();
  const sampling = { samples, image, sampleRate, sampleInput, onWarning: (text: string) => void warnings.add(text) };
  checkSampleOptions(sampling);
  if (samples === undefined || (minSnr !== undefined && !Number.isFinite(minSnr)))
    throw new OnnxsmithError("BAD_ARGUMENT", "minSnr is a number of decibels, and needs samples to be measured on.");
  return Engine.use(options, async (engine) => {
    let statistics;
    if (own.statistics === undefined) {
      const data = await calibrate(engine, model, own, sampling);
      const bytes = await writeNpy({ dtype: "float32", shape: [data.length], data });
      statistics = new File([bytes], "quantize-statistics.npy");
    }
    const args = { ...own, statistics: statistics ?? own.statistics };
    const reference = await referenceRuns(engine, model, sampling);
    const attempt = async (precisions: Record<string, string>) => {
      const copy = await model.copy(engine.options);
      try {
        const { layers } = await copy.quantize({ ...args, precisions }, options);
        return { layers, outputs: await qualityOf(engine, copy, reference) };
      } finally {
        copy.close();
      }
    };
    const found = minSnr === undefined ? undefined : await findPrecisions({ ...own.precisions }, minSnr, attempt);
    const report = await model.quantize({ ...args, precisions: found?.precisions ?? own.precisions }, options);
    const outputs =
      found?.outputs ??
      (await qualityOf(engine, model, reference).catch(async (error: unknown) => {
        await model.undo();
        throw error;
      }));
    const wide = Object.values(found?.precisions ?? {}).filter((precision) => precision === "wide").length;
    const changes = [...report.changes, describeQuality(outputs, reference.length)];
    if (wide > 0)
      changes.push(`To keep ${decibels(minSnr!)}, ${wide} of the layers have 8-bit weights and float inputs.`);
    for (const warning of [...engine.runtime.warnings, ...report.warnings]) warnings.add(warning);
    return { ...report, changes, warnings: [...warnings], outputs, ...(statistics && { statistics }) };
  });
}
