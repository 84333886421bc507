// Compares the two models' outputs over several trials, and says how far that goes.
import { OnnxsmithError, printable, quoted } from "../../errors.js";
import type { RuntimePort } from "../../results/runtime.js";
import type { ValueComparison, VerifyTrial } from "../../results/verify.js";
import { LoadFailure, RunFailure } from "../engine/failures.js";
import { TrialSearch } from "../inputs/trials.js";
import { nameList, shapesText } from "../messages.js";
import { hasNaN, sameItems } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import type { CommonInputs } from "./common_inputs.js";
import type { Experiment, Runs } from "./experiment.js";
import { BOTH_NAN, combine, DEFAULT_ATOL, failed, NOTHING_COMPARED } from "./metrics.js";
import { trialCount } from "./options.js";
import type { VerifyOptions } from "./options.js";
import { otherSide, SIDE_NAMES } from "./pairing.js";
import type { Link, Side } from "./pairing.js";

export interface Finding {
  experiment: Experiment;
  verdict: "same" | "different" | "unverified";
  reason?: string;
  outputs: ValueComparison[];
  trials: VerifyTrial[];
  notes: string[];
  /** The inputs that show a difference, or else the first trial's. Absent unless both models ran on them. */
  feeds?: Feeds;
  /** The runtime's own optimizations may be the cause. */
  doubtful?: boolean;
}

/** The errors that mean "could not verify". Any other is the caller's mistake or a failure of the machine. */
export function isObstacle(error: unknown): error is OnnxsmithError {
  return (
    error instanceof OnnxsmithError && ["RUNTIME", "LIMIT", "MISSING_DATA", "UNSUPPORTED", "CYCLE"].includes(error.code)
  );
}

function keysProblem({ chains }: Experiment, kind: "inputs" | "outputs", link: Link): string | undefined {
  const [original, edited] = [chains.original[kind].get(link.original), chains.edited[kind].get(link.edited)];
  const differ = original?.keys.length && edited?.keys.length && !sameItems(original.keys, edited.keys);
  return differ ? "the map's keys differ" : undefined;
}

function compareOutputs(experiment: Experiment, led: Runs, followed: Runs): ValueComparison[] {
  return experiment.pairing.outputs.map((link) => {
    const measures = experiment.compare(link, experiment.arrange(led, followed));
    const problem = keysProblem(experiment, "outputs", link);
    return {
      name: link.original,
      editedName: link.edited,
      ...(problem ? combine(failed(problem), measures) : measures),
    };
  });
}

function describeTrial(experiment: Experiment, feeds: Feeds): VerifyTrial {
  const shapes = Object.fromEntries([...feeds].map(([name, tensor]) => [name, tensor.shape]));
  const singleRuns = experiment.singleRuns(feeds);
  return singleRuns > 1 ? { shapes, singleRuns } : { shapes };
}

function judge({ outputs, trials }: Finding): Pick<Finding, "verdict" | "reason" | "doubtful"> {
  const failures = outputs.filter((output) => !output.ok);
  const differing = failures.filter((output) => output.problem !== BOTH_NAN);
  const namesOf = (rows: ValueComparison[]) => nameList(rows.map((row) => row.name));
  if (differing.length > 0) {
    const { singleRuns } = trials.at(-1)!;
    const how = singleRuns ? ` when a batch is compared with ${singleRuns} single runs` : "";
    return { verdict: "different", reason: `The models differ in ${namesOf(differing)}${how}.`, doubtful: true };
  }
  if (failures.length > 0) {
    return {
      verdict: "unverified",
      reason: `Both models give NaN in ${namesOf(failures)}. Give inputs or ranges that suit them.`,
    };
  }
  if (outputs.some((output) => output.elements > 0)) return { verdict: "same" };
  return { verdict: "unverified", reason: "Every output was empty. Give inputs on which the model finds something." };
}

/** Outputs whose agreement says little, as a detector's does on noise. */
function weakOutputNotes({ outputs }: Finding, { atol = DEFAULT_ATOL, exact }: VerifyOptions): string[] {
  const noteOn = (what: string, test: (output: ValueComparison) => boolean) => {
    const names = outputs.filter(test).map((output) => output.name);
    return names.length > 0 ? [`${what} in every trial, so real inputs would prove more: ${nameList(names)}.`] : [];
  };
  return [
    ...noteOn("Empty", (output) => output.elements === 0),
    ...noteOn("Zero or within atol of it", (output) => (output.maxMagnitude ?? Infinity) <= (exact ? 0 : atol)),
  ];
}

function unvariedSizeNotes({ experiment, trials }: Finding, inputs: RuntimePort[], given: Feeds): string[] {
  const { leader, sharedInputs } = experiment.pairing;
  const editedNames = new Map(sharedInputs.map((link) => [link[leader], link.perm ? undefined : link.edited]));
  const unvaried = inputs.flatMap(({ name, dims }) => {
    const declared = experiment.chains.edited.inputs.get(editedNames.get(name) ?? "")?.dims ?? dims ?? [];
    return declared.flatMap((size, axis) => {
      const sizes = new Set(trials.map((trial) => trial.shapes[name]![axis]));
      if (typeof size === "number" || sizes.size > 1 || given.has(name)) return [];
      return [`${size === null ? `axis ${axis} of ${quoted(name)}` : printable(size)} = ${[...sizes].join()}`];
    });
  });
  return unvaried.length > 0 ? [`Tried at one size only: ${[...new Set(unvaried)].join(", ")}.`] : [];
}

function blame(error: OnnxsmithError, side: Side): Pick<Finding, "verdict" | "reason" | "doubtful"> {
  return {
    verdict: "unverified",
    reason: `With ${SIDE_NAMES[side]}: ${error.message}`,
    doubtful: error instanceof LoadFailure,
  };
}

export async function compareOverTrials(
  experiment: Experiment,
  common: CommonInputs,
  given: Feeds,
  options: VerifyOptions,
): Promise<Finding> {
  const { leader, outputs: links, sharedInputs } = experiment.pairing;
  const finding: Finding = { experiment, verdict: "unverified", outputs: [], trials: [], notes: [] };
  const rekeyed = sharedInputs.find((link) => keysProblem(experiment, "inputs", link));
  if (rekeyed)
    return { ...finding, verdict: "different", reason: `The models read other keys of ${quoted(rekeyed.original)}.` };
  const search = new TrialSearch<Runs>({
    ...common,
    given,
    options,
    run: (feeds) => experiment.runLeader(feeds, links),
    isUseful: (runs) => !runs.some((results) => links.some((link) => hasNaN(results.get(link[leader]) ?? []))),
  });
  let running = leader;
  try {
    do {
      running = leader;
      const { feeds, result: led } = await search.next();
      finding.trials.push(describeTrial(experiment, feeds));
      running = otherSide(leader);
      const rows = compareOutputs(experiment, led, await experiment.runFollower(feeds, links, led));
      finding.outputs = rows.map((row, index) => ({
        ...row,
        ...combine(row, finding.outputs[index] ?? NOTHING_COMPARED),
      }));
      if (!finding.feeds || rows.some((row) => !row.ok)) finding.feeds = feeds;
    } while (finding.trials.length < trialCount(options) && search.varies && finding.outputs.every((row) => row.ok));
  } catch (error) {
    if (!isObstacle(error)) throw error;
    if (running === leader || !(error instanceof RunFailure)) return { ...finding, ...blame(error, running) };
    const shapes = shapesText(Object.entries(finding.trials.at(-1)!.shapes));
    const reason = `Only ${SIDE_NAMES[leader]} runs on ${shapes}. ${error.message}`;
    return { experiment, verdict: "different", reason, outputs: [], trials: finding.trials, notes: [], doubtful: true };
  }
  const verdict = judge(finding);
  if (verdict.verdict !== "same") return { ...finding, ...verdict };
  const notes = [...weakOutputNotes(finding, options), ...unvariedSizeNotes(finding, common.inputs, given)];
  return { ...finding, ...verdict, notes };
}
