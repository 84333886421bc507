// Generates a few tokens with both models. Each is fed its own cache, so errors add up as they will in use.
import { quoted } from "../../errors.js";
import type { GeneratedTokens } from "../../results/verify.js";
import type { TensorData } from "../../types.js";
import { RunFailure } from "../engine/failures.js";
import { resultNamed } from "../runner.js";
import { hasNaN, sameItems } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import { findDecoder, mayBeCache } from "./decoder.js";
import type { Decoder } from "./decoder.js";
import { chooseTokens, lastPosition, nextFeeds, promptFrom } from "./decoder_feeds.js";
import { compareValues, decibels, signalToNoiseOf } from "./metrics.js";
import type { Tally } from "./metrics.js";
import { isObstacle } from "./obstacles.js";
import type { Finding, TrialPlan } from "./outputs.js";
import { SIDE_NAMES } from "./pairing.js";
import type { Both, Side } from "./pairing.js";

type Plan = Pick<TrialPlan, "inputs" | "given" | "samples" | "options">;

interface Generation {
  /** For each step, the token of each item of the batch. */
  choices: Both<number[]>[];
  /** The first thing that is wrong with the edited model. */
  fault?: string;
  /** What ended it early, through no fault of the edited model. */
  obstacle?: string;
}

const DEFAULT_TOKENS = 8;
/** One position's logits are noisier than a whole trial's, so a step fails only this far under the limit. */
const SNR_MARGIN = 10;
const LOSSLESS_SNR = 60;
/** Where the trials passed with no limit on the ratio: the model differs from itself, or only its choices were judged. */
const LOSSY_SNR = 30;

function faultIn(
  tally: Tally,
  { experiment: { criteria }, noisy, outputs }: Finding,
  logits: string,
): string | undefined {
  if (tally.problem !== undefined) return tally.problem;
  if (tally.mismatches === 0 && criteria.elementwise) return undefined;
  const { exact, atol, rtol, minSnr, chosen } = criteria;
  if (exact === true || (atol ?? rtol) !== undefined) {
    if (tally.mismatches > 0) return `${tally.mismatches} of the logits are outside the tolerance`;
  }
  if (!chosen && !noisy && tally.clearFlips > 0) return "another token comes first, though the original was clear";
  const inTrials = outputs.find(({ name }) => name === logits)?.signalToNoise ?? Infinity;
  const isLossy = chosen ? minSnr === undefined : noisy;
  const limit = isLossy ? Math.min(LOSSY_SNR, inTrials) : (minSnr ?? LOSSLESS_SNR);
  const ratio = signalToNoiseOf(tally);
  return ratio < limit - SNR_MARGIN ? `the logits agree by only ${decibels(ratio)}` : undefined;
}

async function generate(finding: Finding, decoder: Decoder, first: Feeds, count: number): Promise<Generation> {
  const { experiment } = finding;
  const links = experiment.pairing.outputs;
  const made: Generation = { choices: [] };
  const at = (text: string): string => `at token ${made.choices.length + 1}, ${text}`;
  let feeds: Both<Feeds> = { original: first, edited: first };
  let running: Side = "original";
  try {
    while (made.choices.length < count) {
      running = "original";
      const led = await experiment.runLeader(feeds.original, links);
      const expected = resultNamed(led[0]!, decoder.logits) as TensorData;
      if (hasNaN(lastPosition(expected))) return { ...made, obstacle: at("the original gives NaN.") };
      running = "edited";
      const edited = experiment.asOriginal((await experiment.runFollower(feeds.edited, links, led))[0]!);
      const actual = resultNamed(edited, decoder.logits) as TensorData;
      // What a model gives at the padding means nothing.
      const cut = sameItems(expected.shape, actual.shape) ? lastPosition : (logits: TensorData) => logits;
      const tally = compareValues(cut(expected), cut(actual), experiment.criteria, "logits");
      const trouble = faultIn(tally, finding, decoder.logits);
      if (trouble !== undefined) made.fault ??= at(`${trouble}.`);
      const chosen = chooseTokens(expected);
      made.choices.push({ original: chosen, edited: chooseTokens(actual) });
      feeds = {
        original: nextFeeds(decoder, feeds.original, led[0]!, chosen),
        edited: nextFeeds(decoder, feeds.edited, edited, chosen),
      };
    }
  } catch (error) {
    if (!isObstacle(error)) throw error;
    const text = at(`${SIDE_NAMES[running]} fails. ${error.message}`);
    if (running === "edited" && error instanceof RunFailure) made.fault ??= text;
    else made.obstacle = text;
  }
  return made;
}

/** The user's inputs are kept as they are. Generated ones become a prompt, if the original takes that. */
async function generateFromBestStart(
  finding: Finding,
  decoder: Decoder,
  plan: Plan,
  count: number,
): Promise<Generation> {
  const isGiven = [...decoder.roles].some(([name, role]) => role !== "switch" && plan.given.has(name));
  if (!plan.samples && !isGiven) {
    const made = await generate(
      finding,
      decoder,
      new Map([...promptFrom(decoder, finding.feeds!), ...plan.given]),
      count,
    );
    if (made.fault !== undefined) return { ...made, fault: `from a padded prompt and an empty cache, ${made.fault}` };
    if (made.obstacle === undefined) return made;
  }
  return generate(finding, decoder, finding.feeds!, count);
}

function tokensOf({ choices }: Generation): GeneratedTokens {
  const partingItem = ({ original, edited }: Both<number[]>) =>
    original.findIndex((token, item) => token !== edited[item]);
  const step = choices.findIndex((choice) => partingItem(choice) >= 0);
  const item = step < 0 ? 0 : partingItem(choices[step]!);
  return {
    original: choices.map(({ original }) => original[item]!),
    edited: choices.map(({ edited }) => edited[item] ?? -1),
    partAt: step < 0 ? null : step,
  };
}

/** Why the two models cannot be driven as one decoder, if they cannot. */
function mismatchOf({ experiment, feeds }: Finding, decoder: Decoder): string | undefined {
  const { outputs, cutInputs } = experiment.pairing;
  if (cutInputs.length > 0) return "one model is a part of the other";
  if (experiment.singleRuns(feeds!) > 1) return "the models take different batch sizes";
  const compared = new Set(outputs.map((link) => link.original));
  const lacking = [decoder.logits, ...decoder.cache.values()].find((name) => !compared.has(name));
  return lacking === undefined ? undefined : `the edited model lacks ${quoted(lacking)}`;
}

/** Gives the finding as it is unless the original is a decoder with a cache. */
export async function compareDecoding(finding: Finding, plan: Plan): Promise<Finding> {
  const count = plan.options.tokens ?? DEFAULT_TOKENS;
  const { original } = finding.experiment.chains;
  // An input that only the edited model takes is advanced too, but is no cache of the original.
  const inputs = plan.inputs.filter((input) => original.inputs.has(input.name) || !mayBeCache(input));
  const decoder = findDecoder(inputs, [...original.outputs.values()]);
  if (!finding.feeds || count === 0 || decoder === undefined) return finding;
  const noting = (note: string): Finding => ({ ...finding, notes: [...finding.notes, note] });
  if (typeof decoder === "string") return noting(`The cache was not fed back: ${decoder}.`);
  const mismatch = mismatchOf(finding, decoder);
  if (mismatch !== undefined) return noting(`The cache was not fed back: ${mismatch}.`);
  const made = await generateFromBestStart(finding, decoder, plan, count);
  const told = {
    ...(made.obstacle === undefined ? finding : noting(`The cache could not be fed back to the end: ${made.obstacle}`)),
    ...(made.choices.length > 0 && { tokens: tokensOf(made) }),
  };
  if (made.fault === undefined || finding.verdict !== "same") return told;
  return {
    ...told,
    verdict: "different",
    doubtful: true,
    reason: `The models differ when they generate: ${made.fault}`,
  };
}
