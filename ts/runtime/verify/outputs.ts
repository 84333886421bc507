// Compares the two models' outputs over several trials.
import { type OnnxsmithError, quoted } from "../../errors.js";
import type { GeneratedTokens, ValueComparison, VerifyTrial } from "../../results/verify.js";
import { LoadFailure, RunFailure } from "../engine/failures.js";
import { runTrials } from "../inputs/series.js";
import { shapesText } from "../messages.js";
import type { SampleSet } from "../samples/sample_set.js";
import { hasNaN, sameItems } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import type { CommonInputs } from "./common_inputs.js";
import { judge, toRow } from "./criteria.js";
import type { Experiment, Runs } from "./experiment.js";
import { combine, DEFAULT_ATOL, failed, NOTHING_COMPARED, signalToNoiseOf } from "./metrics.js";
import type { Tally } from "./metrics.js";
import { isObstacle } from "./obstacles.js";
import { trialCount } from "./options.js";
import type { VerifyOptions } from "./options.js";
import { otherSide, SIDE_NAMES } from "./pairing.js";
import type { Both, Link, Side } from "./pairing.js";
import { explains, measureSelfNoise } from "./self_noise.js";
import type { SelfNoise } from "./self_noise.js";
import { selfNoiseNotes, unvariedSizeNotes, verdictOn, weakOutputNotes } from "./verdict.js";
import type { Outcome, Verdict } from "./verdict.js";

export interface Finding extends Verdict {
  experiment: Experiment;
  outputs: ValueComparison[];
  trials: VerifyTrial[];
  notes: string[];
  /** The inputs that show a difference best, or else the first trial's. Absent unless both models ran on them. */
  feeds?: Feeds;
  /** The original differs from itself. */
  noisy?: boolean;
  tokens?: GeneratedTokens;
  /** The runtime's own optimizations may be the cause. */
  doubtful?: boolean;
}

export interface TrialPlan extends CommonInputs {
  given: Feeds;
  samples: SampleSet | undefined;
  options: VerifyOptions;
  /** Ask whether the original differs from itself, before a difference is laid on the edit. */
  checksSelf: boolean;
}

function keysProblem({ chains }: Experiment, kind: "inputs" | "outputs", link: Link): string | undefined {
  const [original, edited] = [chains.original[kind].get(link.original), chains.edited[kind].get(link.edited)];
  const differ = original?.keys.length && edited?.keys.length && !sameItems(original.keys, edited.keys);
  return differ ? "the map's keys differ" : undefined;
}

function describeTrial(experiment: Experiment, feeds: Feeds, sample: string | undefined): VerifyTrial {
  const shapes = Object.fromEntries([...feeds].map(([name, tensor]) => [name, tensor.shape]));
  const singleRuns = experiment.singleRuns(feeds);
  return { ...(sample !== undefined && { sample }), shapes, ...(singleRuns > 1 && { singleRuns }) };
}

/** What the trials so far have shown of each output. */
class Ledger {
  /** The first of the trials that fail worst, or else the first of all. */
  telling: { trial: VerifyTrial; feeds: Feeds; quality: number } | undefined;
  readonly #experiment: Experiment;
  readonly #accounts: { link: Link; all: Tally; judged: Tally; selfNoise?: SelfNoise }[];
  readonly #bothLevels: boolean;
  #checksSelf: boolean;

  constructor(experiment: Experiment, { checksSelf, options }: TrialPlan) {
    this.#experiment = experiment;
    this.#accounts = experiment.pairing.outputs.map((link) => ({
      link,
      all: NOTHING_COMPARED,
      judged: NOTHING_COMPARED,
    }));
    this.#bothLevels = options.optimize === undefined;
    this.#checksSelf = checksSelf;
  }

  get outcomes(): Outcome[] {
    return this.#accounts.map(({ link, all, judged, selfNoise }) => ({
      row: toRow({ name: link.original, editedName: link.edited }, all, this.#experiment.criteria, judged),
      tally: all,
      selfNoise,
    }));
  }

  /** Ratios and shares are judged over all trials, so only other failures end them early. */
  get decided(): boolean {
    const { criteria } = this.#experiment;
    const overAll = criteria.minSnr !== undefined || criteria.minAgreement !== undefined;
    return this.#accounts.some(({ judged }) => (overAll ? judged.problem !== undefined : !judge(judged, criteria).ok));
  }

  async enter(trial: VerifyTrial, feeds: Feeds, runs: Both<Runs>): Promise<void> {
    const experiment = this.#experiment;
    const { criteria } = experiment;
    const tallies = this.#accounts.map(({ link }) => {
      const problem = keysProblem(experiment, "outputs", link);
      return combine(problem ? failed(problem) : NOTHING_COMPARED, experiment.compare(link, runs));
    });
    const fails = tallies.map((tally) => !judge(tally, criteria).ok);
    const noises =
      this.#checksSelf && fails.includes(true) ? await measureSelfNoise(experiment, feeds, runs, this.#bothLevels) : [];
    let quality = Infinity;
    this.#accounts.forEach((account, index) => {
      const [tally, noise] = [tallies[index]!, noises[index]];
      const explained = fails[index] === true && noise !== undefined && explains(noise, tally);
      if (explained && !(account.selfNoise && signalToNoiseOf(account.selfNoise.tally) < signalToNoiseOf(noise.tally)))
        account.selfNoise = noise;
      account.all = combine(account.all, tally);
      const negligible = tally.maxAbsoluteError <= DEFAULT_ATOL && tally.relativeCount > 0 && !tally.labels;
      if (!criteria.chosen && tally.problem === undefined && (explained || negligible)) return;
      account.judged = combine(account.judged, tally);
      if (!fails[index]) return;
      this.#checksSelf = false;
      quality = Math.min(quality, tally.problem === undefined ? signalToNoiseOf(tally) : -Infinity);
    });
    if (!this.telling || quality < this.telling.quality) this.telling = { trial, feeds, quality };
  }
}

function stoppedBy(error: OnnxsmithError, side: Side, experiment: Experiment, trials: VerifyTrial[]): Finding {
  const { leader } = experiment.pairing;
  const finding = { experiment, outputs: [], trials, notes: [] };
  if (side === leader || !(error instanceof RunFailure)) {
    const reason = `With ${SIDE_NAMES[side]}: ${error.message}`;
    return { ...finding, verdict: "unverified", reason, doubtful: error instanceof LoadFailure };
  }
  const { sample, shapes } = trials.at(-1)!;
  const inputs = sample === undefined ? shapesText(Object.entries(shapes)) : quoted(sample);
  return {
    ...finding,
    verdict: "different",
    reason: `Only ${SIDE_NAMES[leader]} runs on ${inputs}. ${error.message}`,
    doubtful: true,
  };
}

function conclude(experiment: Experiment, plan: TrialPlan, ledger: Ledger, trials: VerifyTrial[]): Finding {
  const { outcomes } = ledger;
  const { criteria } = experiment;
  const { trial, feeds } = ledger.telling!;
  const verdict = verdictOn(outcomes, criteria, trial);
  const notes = selfNoiseNotes(outcomes, criteria);
  if (verdict.verdict === "same") {
    const generated = plan.samples ? [] : plan.inputs.filter((input) => !plan.given.has(input.name));
    notes.push(...weakOutputNotes(outcomes, criteria), ...unvariedSizeNotes(experiment, trials, generated));
  }
  const onNoise = !plan.samples && plan.inputs.some((input) => !plan.given.has(input.name));
  if (onNoise && outcomes.some(({ row }) => row.shortfall !== undefined))
    notes.push(
      "The inputs were noise, on which rounding may cost far more than on real ones. Give some with `samples`.",
    );
  const outputs = outcomes.map(({ row }) => row);
  const noisy = outcomes.some(({ selfNoise }) => selfNoise !== undefined);
  return { ...verdict, experiment, outputs, trials, notes, feeds, noisy, doubtful: verdict.verdict === "different" };
}

export async function compareOverTrials(experiment: Experiment, plan: TrialPlan): Promise<Finding> {
  const { leader, outputs: links, sharedInputs } = experiment.pairing;
  const trials: VerifyTrial[] = [];
  const rekeyed = sharedInputs.find((link) => keysProblem(experiment, "inputs", link));
  if (rekeyed) {
    const reason = `The models read other keys of ${quoted(rekeyed.original)}.`;
    return { experiment, verdict: "different", reason, outputs: [], trials, notes: [] };
  }
  const ledger = new Ledger(experiment, plan);
  const series = runTrials<Runs>(experiment.chains.original.engine, plan.samples ?? trialCount(plan.options), {
    ...plan,
    run: (feeds) => experiment.runLeader(feeds, links),
    isUseful: (runs) => !runs.some((results) => links.some((link) => hasNaN(results.get(link[leader]) ?? []))),
  });
  let running = leader;
  try {
    for await (const { sample, feeds, result: led } of series) {
      const trial = describeTrial(experiment, feeds, sample);
      trials.push(trial);
      running = otherSide(leader);
      await ledger.enter(trial, feeds, experiment.arrange(led, await experiment.runFollower(feeds, links, led)));
      if (ledger.decided) break;
      running = leader;
    }
  } catch (error) {
    if (!isObstacle(error)) throw error;
    return stoppedBy(error, running, experiment, trials);
  }
  return conclude(experiment, plan, ledger, trials);
}
