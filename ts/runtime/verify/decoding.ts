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
import { compareValues, decibels, isToleranceGiven, signalToNoiseOf } from "./metrics.js";
import type { Tally } from "./metrics.js";
import { isObstacle } from "./obstacles.js";
import type { Finding, TrialPlan } from "./outputs.js";
import { SIDE_NAMES } from "./pairing.js";
import type { Both } from "./pairing.js";

type Plan = Pick<TrialPlan, "inputs" | "given" | "samples" | "options">;

interface Generation {
  /** For each step, the token of each item of the batch. */
  choices: Both<number[]>[];
  /** The first thing that is wrong with the edited model. */
  fault?: string;
  /** What ended it early, through no fault of the edited model. */
  obstacle?: string | undefined;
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
  if (tally.mismatches > 0 && isToleranceGiven(criteria))
    return `${tally.mismatches} of the logits are outside the tolerance`;
  const { minSnr, chosen } = criteria;
  if (!chosen && !noisy && tally.clearFlips > 0) return "another token comes first, though the original was clear";
  const inTrials = outputs.find(({ name }) => name === logits)?.signalToNoise ?? Infinity;
  const isLossy = chosen ? minSnr === undefined : noisy;
  const limit = isLossy ? Math.min(LOSSY_SNR, inTrials) : (minSnr ?? LOSSLESS_SNR);
  const ratio = signalToNoiseOf(tally);
  return ratio < limit - SNR_MARGIN ? `the logits agree by only ${decibels(ratio)}` : undefined;
}

const atToken = (index: number, text: string): string => `at token ${index + 1}, ${text}`;

/** The original's logits in each step, and what ended it early. */
async function lead(
  { experiment }: Finding,
  decoder: Decoder,
  first: Feeds,
  count: number,
): Promise<{ steps: TensorData[]; obstacle?: string }> {
  const steps: TensorData[] = [];
  try {
    for (let feeds = first; steps.length < count;) {
      const results = (await experiment.runLeader(feeds, experiment.pairing.outputs))[0]!;
      const logits = resultNamed(results, decoder.logits) as TensorData;
      if (hasNaN(lastPosition(logits))) return { steps, obstacle: atToken(steps.length, "the original gives NaN.") };
      steps.push(logits);
      feeds = nextFeeds(decoder, feeds, results, chooseTokens(logits));
    }
    return { steps };
  } catch (error) {
    if (!isObstacle(error)) throw error;
    return { steps, obstacle: atToken(steps.length, `${SIDE_NAMES.original} fails. ${error.message}`) };
  }
}

/** The original takes all its steps first, since two large models do not fit the runtime's memory at once. */
async function generate(finding: Finding, decoder: Decoder, first: Feeds, count: number): Promise<Generation> {
  const { experiment } = finding;
  const { steps, obstacle } = await lead(finding, decoder, first, count);
  const made: Generation = { choices: [], obstacle };
  let feeds = first;
  try {
    for (const expected of steps) {
      const edited = experiment.asOriginal(
        (await experiment.runFollower(feeds, experiment.pairing.outputs, [new Map()]))[0]!,
      );
      const actual = resultNamed(edited, decoder.logits) as TensorData;
      // What a model gives at the padding means nothing.
      const cut = sameItems(expected.shape, actual.shape) ? lastPosition : (logits: TensorData) => logits;
      const tally = compareValues(cut(expected), cut(actual), experiment.criteria, "logits");
      const trouble = faultIn(tally, finding, decoder.logits);
      if (trouble !== undefined) made.fault ??= atToken(made.choices.length, `${trouble}.`);
      const chosen = chooseTokens(expected);
      made.choices.push({ original: chosen, edited: chooseTokens(actual) });
      feeds = nextFeeds(decoder, feeds, edited, chosen);
    }
  } catch (error) {
    if (!isObstacle(error)) throw error;
    const text = atToken(made.choices.length, `${SIDE_NAMES.edited} fails. ${error.message}`);
    if (error instanceof RunFailure) made.fault ??= text;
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
