// Some models differ from themselves: threads sum in another order, or the runtime's optimizations move a quantized value
// across a rounding step. An edit cannot be asked to agree better than that.
import type { Feeds } from "../tensors.js";
import type { Experiment, Runs } from "./experiment.js";
import { signalToNoiseOf } from "./metrics.js";
import type { Tally } from "./metrics.js";
import { isObstacle } from "./obstacles.js";
import type { Both } from "./pairing.js";

export interface SelfNoise {
  between: "runs" | "optimization levels";
  tally: Tally;
}

/** An edit may be off twice as much as the model itself on the whole, and four times as much at worst. */
const [POWER_ALLOWED, PEAK_ALLOWED] = [4, 4];
/** A model that agrees with itself less than this would excuse a real fault too. */
const LEAST_USEFUL_SNR = 20;

/** For each output, the greater of the original's differences from itself; nothing where it has none. */
export async function measureSelfNoise(
  experiment: Experiment,
  feeds: Feeds,
  runs: Both<Runs>,
  bothLevels: boolean,
): Promise<(SelfNoise | undefined)[]> {
  const links = experiment.pairing.outputs;
  const found: (SelfNoise | undefined)[] = [];
  for (const between of bothLevels ? (["runs", "optimization levels"] as const) : (["runs"] as const)) {
    try {
      const again = await experiment.rerunOriginal(feeds, runs, experiment.optimize === (between === "runs"));
      links.forEach((link, index) => {
        const tally = experiment.compareReruns(link.original, runs.original, again);
        const isWorse = tally.problem !== undefined || tally.noise > (found[index]?.tally.noise ?? 0);
        if (isWorse) found[index] = { between, tally };
      });
    } catch (error) {
      if (!isObstacle(error)) throw error;
    }
  }
  return found;
}

/** Whether the model's own noise accounts for the edit's difference. */
export function explains({ tally: own }: SelfNoise, edit: Tally): boolean {
  if (own.problem !== undefined || edit.problem !== undefined) return own.reshaped && edit.reshaped;
  return edit.noise <= POWER_ALLOWED * own.noise && edit.maxAbsoluteError <= PEAK_ALLOWED * own.maxAbsoluteError;
}

export const drowns = ({ tally }: SelfNoise): boolean =>
  tally.problem !== undefined || signalToNoiseOf(tally) < LEAST_USEFUL_SNR;
