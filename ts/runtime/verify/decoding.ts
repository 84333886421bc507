// Generates a few tokens with both models. Each is fed its own cache, so errors add up as they will in use.
import type { GeneratedTokens } from "../../results/verify.js";
import type { TensorData } from "../../types.js";
import { RunFailure } from "../engine/failures.js";
import { resultNamed } from "../runner.js";
import type { Feeds } from "../tensors.js";
import { judge } from "./criteria.js";
import { chooseTokens, findDecoder, nextFeeds } from "./decoder.js";
import type { Decoder } from "./decoder.js";
import { BOTH_NAN, compareValues, decibels, signalToNoiseOf } from "./metrics.js";
import type { Tally } from "./metrics.js";
import { isObstacle } from "./obstacles.js";
import type { Finding } from "./outputs.js";
import { SIDE_NAMES } from "./pairing.js";
import type { Both, Side } from "./pairing.js";

const DEFAULT_TOKENS = 8;
/** One position's logits are noisier than a whole trial's, so a step fails only this far under the limit. */
const SNR_MARGIN = 10;
const LOSSLESS_SNR = 60;

function faultIn(tally: Tally, { experiment: { criteria }, noisy }: Finding): string | undefined {
  if (tally.problem !== undefined) return tally.problem === BOTH_NAN ? undefined : tally.problem;
  if (noisy || judge(tally, criteria).ok) return undefined;
  const ratio = signalToNoiseOf(tally);
  const isFault = criteria.exact || ratio < (criteria.minSnr ?? LOSSLESS_SNR) - SNR_MARGIN;
  return isFault && (criteria.elementwise || criteria.minSnr !== undefined)
    ? `the logits agree by only ${decibels(ratio)}`
    : undefined;
}

/** Adds to `tokens`, and gives the first fault. `running` tells who is to blame if it throws. */
async function generate(
  finding: Finding,
  decoder: Decoder,
  count: number,
  tokens: GeneratedTokens,
  running: { side: Side },
): Promise<string | undefined> {
  const { experiment } = finding;
  const links = experiment.pairing.outputs;
  let feeds: Both<Feeds> = { original: finding.feeds!, edited: finding.feeds! };
  let fault: string | undefined;
  for (let step = 0; step < count; step++) {
    running.side = "original";
    const led = await experiment.runLeader(feeds.original, links);
    running.side = "edited";
    const results = { original: led[0]!, edited: (await experiment.runFollower(feeds.edited, links, led))[0]! };
    const [expected, actual] = [results.original, results.edited].map((made) => resultNamed(made, decoder.logits)) as [
      TensorData,
      TensorData,
    ];
    const chosen = chooseTokens(expected);
    tokens.original.push(chosen[0]!);
    tokens.edited.push(chooseTokens(actual)[0]!);
    if (tokens.edited[step] !== tokens.original[step]) tokens.partAt ??= step;
    const trouble = faultIn(compareValues(expected, actual, experiment.criteria), finding);
    if (trouble !== undefined) fault ??= `at token ${step + 1}, ${trouble}.`;
    feeds = {
      original: nextFeeds(decoder, feeds.original, results.original, chosen),
      edited: nextFeeds(decoder, feeds.edited, results.edited, chosen),
    };
  }
  return fault;
}

/** Gives the finding as it is unless both models are the same kind of decoder. */
export async function compareDecoding(finding: Finding, count = DEFAULT_TOKENS): Promise<Finding> {
  const { chains, pairing, batching } = finding.experiment;
  const isPlain = !batching && pairing.mapped.size === 0 && pairing.cutInputs.length === 0;
  const decoder = finding.feeds && count > 0 && isPlain ? findDecoder(chains.original) : undefined;
  const compared = new Set(pairing.outputs.map((link) => link.original));
  if (!decoder || ![decoder.logits, ...decoder.cache.values()].every((name) => compared.has(name))) return finding;
  const tokens: GeneratedTokens = { original: [], edited: [], partAt: null };
  const running: { side: Side } = { side: "original" };
  let fault: string | undefined;
  try {
    fault = await generate(finding, decoder, count, tokens, running);
  } catch (error) {
    if (!isObstacle(error)) throw error;
    const text = `at token ${tokens.original.length + 1}, ${SIDE_NAMES[running.side]} fails. ${error.message}`;
    if (running.side === "edited" && error instanceof RunFailure) fault = text;
    else finding.notes.push(`The caches could not be fed back to the end: ${text}`);
  }
  if (fault === undefined || finding.verdict !== "same")
    return { ...finding, ...(tokens.original.length > 0 && { tokens }) };
  return {
    ...finding,
    tokens,
    verdict: "different",
    doubtful: true,
    reason: `The models differ once their caches are fed back: ${fault}`,
  };
}
