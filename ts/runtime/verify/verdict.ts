// What the compared outputs add up to, and how far that goes.
import { printable, quoted } from "../../errors.js";
import type { RuntimePort } from "../../results/runtime.js";
import type { ValueComparison, VerifyReport, VerifyTrial } from "../../results/verify.js";
import { nameList, percent } from "../messages.js";
import { grossTypicalError } from "./criteria.js";
import type { Criteria } from "./criteria.js";
import type { Experiment } from "./experiment.js";
import { BOTH_NAN, decibels, DEFAULT_ATOL, DEFAULT_RTOL, signalToNoiseOf } from "./metrics.js";
import type { Tally } from "./metrics.js";
import { drowns } from "./self_noise.js";
import type { SelfNoise } from "./self_noise.js";

/** One output over all trials. */
export interface Outcome {
  row: ValueComparison;
  tally: Tally;
  /** Where the original's difference from itself is as great as the edit's. */
  selfNoise?: SelfNoise;
}

export type Verdict = Pick<VerifyReport, "verdict" | "reason">;

const GIVE_SAMPLES = "Give real inputs with `samples`";

const namesOf = (outcomes: Outcome[]): string => nameList(outcomes.map(({ row }) => row.name));
const unverified = (reason: string): Verdict => ({ verdict: "unverified", reason });
const floorOf = ({ exact, atol }: Criteria): number => (exact ? 0 : (atol ?? DEFAULT_ATOL));
const isFaint = ({ row }: Outcome, criteria: Criteria): boolean => (row.maxMagnitude ?? Infinity) <= floorOf(criteria);
const isEmpty = ({ row }: Outcome): boolean => row.elements === 0;

function selfNoiseText({ row, selfNoise }: Outcome): string {
  const { between, tally } = selfNoise!;
  const how =
    tally.problem ?? `by up to ${tally.maxAbsoluteError.toExponential(2)}, ${decibels(signalToNoiseOf(tally))}`;
  return `The original differs from itself in ${quoted(row.name)} between ${between} (${how}).`;
}

function differenceText(differing: Outcome[], { sample, singleRuns }: VerifyTrial): string {
  const where = sample === undefined ? "" : ` on ${quoted(sample)}`;
  const how = singleRuns ? ` when a batch is compared with ${singleRuns} single runs` : "";
  const { name, shortfall } = differing[0]!.row;
  const why = shortfall === undefined ? "" : `: ${differing.length > 1 ? `in ${quoted(name)}, ` : ""}${shortfall}`;
  return `The models differ in ${namesOf(differing)}${where}${how}${why}.`;
}

/** Agreement means nothing where the tolerance is greater than the output. */
function emptyAgreement(outcomes: Outcome[], criteria: Criteria, real: boolean): Verdict | undefined {
  const advice = real ? "Give inputs on which the model finds something" : GIVE_SAMPLES;
  if (outcomes.every(isEmpty)) return unverified(`Every output was empty. ${advice}.`);
  const faint = outcomes.filter((outcome) => isFaint(outcome, criteria));
  const hiding = faint.filter(({ row }) => row.maxRelativeError > (criteria.rtol ?? DEFAULT_RTOL));
  if (hiding.length === 0 && faint.length + outcomes.filter(isEmpty).length < outcomes.length) return undefined;
  const culprits = hiding.length > 0 ? hiding : faint;
  if (culprits.every(({ row }) => row.maxMagnitude === 0))
    return unverified(`The original gives only zeros in ${namesOf(culprits)}, which proves nothing. ${advice}.`);
  const under = `All of ${namesOf(culprits)} lies under the tolerance of ${floorOf(criteria)}`;
  return unverified(`${under}, so any small result would pass. ${advice}, or a smaller \`atol\`.`);
}

/** `trial` is the one that shows a failure best. */
export function verdictOn(outcomes: Outcome[], criteria: Criteria, trial: VerifyTrial): Verdict {
  const failures = outcomes.filter(({ row }) => !row.ok);
  const drowned = outcomes.filter(({ selfNoise }) => selfNoise && drowns(selfNoise) && !criteria.chosen);
  const differing = failures.filter((outcome) => outcome.row.problem !== BOTH_NAN && !drowned.includes(outcome));
  if (differing.length > 0) return { verdict: "different", reason: differenceText(differing, trial) };
  if (drowned.length > 0) return unverified(`${selfNoiseText(drowned[0]!)} That would hide a fault of the edit.`);
  if (failures.length > 0) {
    const advice =
      trial.sample === undefined ? ". Give inputs or ranges that suit them" : ` on ${quoted(trial.sample)}`;
    return unverified(`Both models give NaN in ${namesOf(failures)}${advice}.`);
  }
  // A model without inputs has only the one result.
  if (Object.keys(trial.shapes).length === 0 && outcomes.every(({ tally }) => tally.noise === 0))
    return { verdict: "same" };
  return emptyAgreement(outcomes, criteria, trial.sample !== undefined) ?? { verdict: "same" };
}

export function selfNoiseNotes(outcomes: Outcome[], { chosen }: Criteria): string[] {
  const noisy = outcomes.filter(({ selfNoise }) => selfNoise && (chosen || !drowns(selfNoise)));
  if (noisy.length === 0) return [];
  const consequence = chosen
    ? "No edit could meet the given limits; without them this is allowed for."
    : "As much is allowed for.";
  const others = noisy.length > 1 ? ` So it does in ${namesOf(noisy.slice(1))}.` : "";
  return [`${selfNoiseText(noisy[0]!)}${others} ${consequence}`];
}

/** Outputs whose agreement says less than it seems to. */
export function weakOutputNotes(outcomes: Outcome[], criteria: Criteria): string[] {
  const noteOn = (test: (outcome: Outcome) => boolean, text: string) => {
    const weak = outcomes.filter(test);
    return weak.length > 0 ? [`${text}: ${namesOf(weak)}.`] : [];
  };
  const proveMore = "in every trial, so real inputs would prove more";
  const turned = outcomes.filter(({ row }) => (row.topAgreement ?? 1) < 1 && criteria.minSnr !== undefined);
  const unranked =
    criteria.minAgreement !== undefined && !outcomes.some(({ tally }) => tally.ranked > 0 || tally.labels);
  return [
    ...noteOn(isEmpty, `Empty ${proveMore}`),
    ...noteOn((outcome) => isFaint(outcome, criteria), `Zero or within atol of it ${proveMore}`),
    ...noteOn(
      ({ tally }) => criteria.minSnr !== undefined && grossTypicalError(tally) !== undefined,
      "The ratio comes from the large elements, and the small ones are far off",
    ),
    ...turned.map(
      ({ row }) => `The top class of ${quoted(row.name)} agrees in ${percent(row.topAgreement!)} of the rows.`,
    ),
    ...(unranked ? ["No output looks like the scores or labels of classes, so no agreement was judged."] : []),
  ];
}

/** `inputs` are those that were generated. */
export function unvariedSizeNotes(experiment: Experiment, trials: VerifyTrial[], inputs: RuntimePort[]): string[] {
  const { leader, sharedInputs } = experiment.pairing;
  const editedNames = new Map(sharedInputs.map((link) => [link[leader], link.perm ? undefined : link.edited]));
  const unvaried = inputs.flatMap(({ name, dims }) => {
    const declared = experiment.chains.edited.inputs.get(editedNames.get(name) ?? "")?.dims ?? dims ?? [];
    return declared.flatMap((size, axis) => {
      const sizes = new Set(trials.map((trial) => trial.shapes[name]![axis]));
      if (typeof size === "number" || sizes.size > 1) return [];
      return [`${size === null ? `axis ${axis} of ${quoted(name)}` : printable(size)} = ${[...sizes].join()}`];
    });
  });
  return unvaried.length > 0 ? [`Tried at one size only: ${[...new Set(unvaried)].join(", ")}.`] : [];
}
