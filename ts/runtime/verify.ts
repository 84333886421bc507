import type { EditableModel as Model } from "../editable.js";
import { OnnxsmithError } from "../errors.js";
import type { ValueComparison, VerifyReport } from "../results/verify.js";
import { Engine } from "./engine/engine.js";
import { checkInputOptions, symbolsOf, toFeeds } from "./inputs/given.js";
import { Chain } from "./verify/chain.js";
import { commonInputs } from "./verify/common_inputs.js";
import { Experiment } from "./verify/experiment.js";
import { compareLayers } from "./verify/layers.js";
import { checkVerifyOptions } from "./verify/options.js";
import type { VerifyOptions } from "./verify/options.js";
import { compareOverTrials, isObstacle } from "./verify/outputs.js";
import type { Finding } from "./verify/outputs.js";
import { pairModels } from "./verify/pairing.js";
import type { Both } from "./verify/pairing.js";

async function compareChains(chains: Both<Chain>, options: VerifyOptions): Promise<Finding> {
  const pairing = await pairModels(chains, options.map ?? {});
  const common = commonInputs(chains, pairing, options.batch ?? "either");
  const declared = [...chains.original.inputs.values(), ...chains.edited.inputs.values()];
  checkInputOptions(common.inputs, symbolsOf(declared), options);
  const given = toFeeds(common.inputs, options.inputs ?? {});
  const attempt = (optimize: boolean) =>
    compareOverTrials(
      new Experiment(chains, pairing, common.batching, { ...options, optimize }),
      common,
      given,
      options,
    );

  const first = await attempt(options.optimize ?? true);
  if (options.optimize !== undefined || !first.doubtful) return first;
  const second = await attempt(false);
  if (second.verdict === "same")
    second.notes.push(`This holds without ONNX Runtime's own optimizations. With them: ${first.reason}`);
  return second.verdict === "unverified" && first.verdict === "different" ? first : second;
}

/** All of them if the user asks, and otherwise up to the first that differs. */
async function inspectLayers(finding: Finding, all: boolean): Promise<ValueComparison[]> {
  const layers: ValueComparison[] = [];
  if (!finding.feeds || !(all || finding.outputs.some((output) => !output.ok))) return layers;
  try {
    for await (const layer of compareLayers(finding.experiment, finding.feeds)) {
      layers.push(layer);
      if (!layer.ok && !all) break;
    }
  } catch (error) {
    if (!isObstacle(error)) throw error;
    finding.notes.push(`Not all inner values could be compared. ${error.message}`);
  }
  return layers;
}

async function toReport(finding: Finding, options: VerifyOptions): Promise<VerifyReport> {
  const { verdict, reason, outputs, trials, experiment } = finding;
  const layers = await inspectLayers(finding, options.layers ?? false);
  const first = outputs.some((output) => !output.ok) ? [...layers, ...outputs].find((value) => !value.ok) : undefined;
  return {
    ok: verdict === "same",
    verdict,
    ...(reason !== undefined && { reason }),
    firstDifference: first?.name ?? null,
    firstDifferenceInEdited: first?.editedName ?? null,
    outputs,
    ...(options.layers && { layers }),
    trials,
    optimized: experiment.optimize,
    notes: [...experiment.pairing.notes, ...finding.notes],
  };
}

function unverified(reason: string): VerifyReport {
  const nothing = {
    firstDifference: null,
    firstDifferenceInEdited: null,
    outputs: [],
    trials: [],
    optimized: false,
    notes: [],
  };
  return { ok: false, verdict: "unverified", reason, ...nothing };
}

export async function verifyModels(originals: Model[], edits: Model[], options: VerifyOptions): Promise<VerifyReport> {
  checkVerifyOptions(options);
  if (originals.length === 0 || edits.length === 0)
    throw new OnnxsmithError("BAD_ARGUMENT", "A chain needs at least one model.");
  return Engine.use(options, async (engine) => {
    try {
      const chains = { original: await Chain.of(originals, engine), edited: await Chain.of(edits, engine) };
      return await toReport(await compareChains(chains, options), options);
    } catch (error) {
      if (!isObstacle(error)) throw error;
      return unverified(error.message);
    }
  });
}
