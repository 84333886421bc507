// GroupQueryAttention refuses a batch of several that adds several tokens to a filled cache. Generating never asks for
// that, but a trial of generated inputs does.
import { cacheSizes } from "./decoder.js";
import type { Experiment } from "./experiment.js";
import { compareOverTrials } from "./outputs.js";
import type { Finding, TrialPlan } from "./outputs.js";
import { trialCount } from "./options.js";

const REFUSAL = "batch_size must be 1 when sequence_length > 1 and past context is given";
const FILLED_LENGTH = 9;
const NOTE =
  "The edited model's GroupQueryAttention refuses a batch of several that adds several tokens to a filled cache, " +
  "which the original takes. So batches were compared with an empty cache.";

/** Where only that stops the edited model, and the user asked for no such sizes, it tries again without them. */
export async function compareWithinCacheLimit(experiment: Experiment, plan: TrialPlan): Promise<Finding> {
  const finding = await compareOverTrials(experiment, plan);
  const { options, samples, given, inputs } = plan;
  const isChosen =
    samples !== undefined || given.size + Object.keys({ ...options.sizes, ...options.shapes }).length > 0;
  if (finding.verdict !== "different" || !finding.reason?.includes(REFUSAL) || isChosen) return finding;
  // Only the first trial has a batch of one.
  const lengths = Array.from({ length: trialCount(options) }, (_, trial) => (trial === 0 ? FILLED_LENGTH : 0));
  const sizes = cacheSizes(inputs, lengths);
  const again = await compareOverTrials(experiment, { ...plan, options: { ...options, sizes } });
  return again.feeds ? { ...again, notes: [NOTE, ...again.notes] } : finding;
}
