import type { EditableModel } from "../editable.js";
import { OnnxsmithError } from "../errors.js";
import type { ValueComparison, VerifyReport } from "../results/verify.js";
import { Engine } from "./engine/engine.js";
import { checkInputOptions, symbolsOf, toFeeds } from "./inputs/given.js";
import { nameList } from "./messages.js";
import { SampleSet } from "./samples/sample_set.js";
import { compareWithinCacheLimit } from "./verify/cache_limit.js";
import { Chain } from "./verify/chain.js";
import { commonInputs } from "./verify/common_inputs.js";
import { criteriaFor } from "./verify/criteria.js";
import { compareDecoding } from "./verify/decoding.js";
import { Experiment } from "./verify/experiment.js";
import { firstDifference, Lineage } from "./verify/first_difference.js";
import { findFrozenInputs } from "./verify/frozen_inputs.js";
import { compareLayers } from "./verify/layers.js";
import { isObstacle } from "./verify/obstacles.js";
import { checkVerifyOptions } from "./verify/options.js";
import type { VerifyOptions } from "./verify/options.js";
import type { Finding, TrialPlan } from "./verify/outputs.js";
import { findOverflow } from "./verify/overflow.js";
import { pairModels, SIDE_NAMES, SIDES } from "./verify/pairing.js";
import type { Both, Pairing } from "./verify/pairing.js";

type Plan = Omit<TrialPlan, "checksSelf"> & { pairing: Pairing };

const computesFloat16 = (chains: Both<Chain>): boolean => SIDES.some((side) => chains[side].float16 === "computed");

async function planTrials(chains: Both<Chain>, options: VerifyOptions): Promise<Plan> {
  const { original, edited } = chains;
  const frozen = await findFrozenInputs(chains, options.map ?? {}, original.engine.options);
  const pairing = await pairModels(chains, options.map ?? {}, [...frozen.keys()]);
  const common = commonInputs(chains, pairing, options.batch ?? "either");
  checkInputOptions(common.inputs, symbolsOf([...original.inputs.values(), ...edited.inputs.values()]), options);
  // Given numbers keep their type until they are fed, so that one too large for a float16 input shows as an overflow.
  const inputs = common.inputs.map((input) => ({
    ...input,
    dtype: chains[pairing.leader].inputs.get(input.name)?.dtype ?? input.dtype,
  }));
  const ports = { inputs, overridable: [...original.overridable.values()] };
  const given = new Map([...toFeeds([...ports.inputs, ...ports.overridable], options.inputs ?? {}), ...frozen]);
  const onWarning = (warning: string) => void pairing.notes.push(warning);
  const samples = SampleSet.open(ports, given, { ...options, onWarning }, options.trials);
  return { ...common, pairing, given, samples, options };
}

async function compareAtBothLevels(chains: Both<Chain>, plan: Plan): Promise<Finding> {
  const { pairing, batching, options } = plan;
  const criteria = criteriaFor(options, { original: chains.original.float16, edited: chains.edited.float16 });
  const attempt = async (optimize: boolean, isLast: boolean) => {
    const experiment = new Experiment(chains, pairing, batching, criteria, optimize);
    const finding = await compareWithinCacheLimit(experiment, { ...plan, checksSelf: isLast && !options.exact });
    return finding.doubtful && !isLast ? finding : compareDecoding(finding, plan);
  };
  if (options.optimize !== undefined) return attempt(options.optimize, true);
  if (computesFloat16(chains)) {
    // A model that is rounded runs without optimizations, and so does the other unless it needs them.
    const plain = await attempt(false, true);
    const optimized = plain.trials.length > 0 ? undefined : await attempt(true, true);
    return optimized?.feeds ? optimized : plain;
  }
  const first = await attempt(true, false);
  if (!first.doubtful) return first;
  const second = await attempt(false, true);
  if (second.verdict === "same")
    second.notes.push(`This holds without ONNX Runtime's own optimizations. With them: ${first.reason}`);
  return second.feeds === undefined && first.verdict === "different" ? first : second;
}

/** A frozen input may have been folded away, and then nothing tells on which value the models should agree. */
function doubtLostInputs(finding: Finding, { pairing, given }: Plan): Finding {
  const lost = pairing.lostInputs.filter((name) => !given.has(name));
  if (finding.verdict !== "different" || lost.length === 0) return finding;
  const reason = `${finding.reason} But only the original takes ${nameList(lost)}: if that was frozen, give its value as an input.`;
  return { ...finding, verdict: "unverified", reason };
}

/** A search for the cause that fails leaves the verdict standing. */
async function unlessObstructed<Result>(
  finding: Finding,
  what: string,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!isObstacle(error)) throw error;
    finding.notes.push(`${what} ${error.message}`);
    return undefined;
  }
}

async function inspectLayers(
  finding: Finding,
  wanted: boolean,
): Promise<{ layers: ValueComparison[]; first?: ValueComparison }> {
  const { experiment, feeds } = finding;
  const failing = finding.outputs.filter((output) => !output.ok);
  const layers: ValueComparison[] = [];
  if (!feeds || (!wanted && failing.length === 0)) return { layers };
  const first = await unlessObstructed(finding, "Not all inner values could be compared.", async () => {
    const lineage = new Lineage((await experiment.chains.original.inner()).steps);
    await compareLayers(experiment, feeds, layers, lineage);
    return firstDifference(layers, failing, lineage);
  });
  return { layers, first: first ?? failing[0] };
}

function notesOnRunning({ chains, criteria }: Experiment): string[] {
  const ratio = criteria.minSnr !== undefined && !criteria.chosen;
  return [
    ...chains.original.engine.runtime.warnings,
    ...SIDES.flatMap((side) => [...new Set(chains[side].notes)].map((note) => `For ${SIDE_NAMES[side]}: ${note}`)),
    ...(computesFloat16(chains) ? ["Each float16 value was rounded, as on a GPU."] : []),
    ...(ratio
      ? [`With float16 and no tolerance given, an output needs a signal-to-noise ratio of ${criteria.minSnr} dB.`]
      : []),
  ];
}

async function toReport(finding: Finding, options: VerifyOptions): Promise<VerifyReport> {
  const { verdict, outputs, trials, experiment, feeds } = finding;
  const { layers, first } = await inspectLayers(finding, options.layers ?? false);
  const mayOverflow = feeds && first && experiment.chains.edited.float16 === "computed";
  const overflow = mayOverflow
    ? await unlessObstructed(finding, "Overflow could not be looked for.", () => findOverflow(experiment, feeds))
    : undefined;
  const { minSnr } = experiment.criteria;
  return {
    ok: verdict === "same",
    verdict,
    ...(finding.reason !== undefined && { reason: overflow ? `${finding.reason} ${overflow.text}` : finding.reason }),
    firstDifference: first?.name ?? null,
    firstDifferenceInEdited: first?.editedName ?? null,
    firstOverflow: overflow?.name ?? null,
    ...(minSnr !== undefined && { minSnr }),
    outputs,
    ...(finding.tokens && { tokens: finding.tokens }),
    ...(options.layers && { layers }),
    trials,
    optimized: experiment.optimize,
    notes: [...experiment.pairing.notes, ...notesOnRunning(experiment), ...finding.notes],
  };
}

function unverified(reason: string): VerifyReport {
  const nothing = { firstDifference: null, firstDifferenceInEdited: null, firstOverflow: null };
  return { ok: false, verdict: "unverified", reason, ...nothing, outputs: [], trials: [], optimized: false, notes: [] };
}

export async function verifyModels(
  originals: EditableModel[],
  edits: EditableModel[],
  options: VerifyOptions,
): Promise<VerifyReport> {
  checkVerifyOptions(options);
  if (originals.length === 0 || edits.length === 0)
    throw new OnnxsmithError("BAD_ARGUMENT", "A chain needs at least one model.");
  return Engine.use(options, async (engine) => {
    try {
      const chains = { original: await Chain.of(originals, engine), edited: await Chain.of(edits, engine) };
      const plan = await planTrials(chains, options);
      return await toReport(doubtLostInputs(await compareAtBothLevels(chains, plan), plan), options);
    } catch (error) {
      if (!isObstacle(error)) throw error;
      return unverified(error.message);
    }
  });
}
