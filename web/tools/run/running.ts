import type { TensorData } from "onnxsmith";
import { DocState } from "../../state/doc-state.js";
import { inform } from "../../state/notices.js";
import { loadInfo } from "../../state/queries.js";
import { getState, isActive, latest, showPanel, takesSamples, type Doc } from "../../state/store.js";
import { about, attempt, requireUnchanged } from "../../state/tasks.js";
import { settled } from "../../state/turns.js";
import { chosenInputs, optionsOf, type Inputs } from "./inputs.js";

export interface Run {
  /** The model's when it ran. */
  revision: number;
  chosen: Inputs;
  /** All that it was fed, so that a second run for an inner value gets the same. */
  inputs: Record<string, TensorData>;
  outputs: Record<string, TensorData>;
  sample: string | undefined;
}

export const lastRun = new DocState<{ busy?: boolean; run?: Run }>({});

/** It runs on the first of the samples. */
export async function runModel(asked: Doc): Promise<void> {
  if (lastRun.of(latest(asked)).busy) return;
  lastRun.set(asked, { busy: true });
  const run = await attempt(asked, "Running", async (options): Promise<Run> => {
    const doc = await settled(asked);
    await requireUnchanged(doc);
    const chosen = chosenInputs.of(doc);
    const samples = chosen.samples.slice(0, 1);
    const given = optionsOf({ ...chosen, samples }, await loadInfo(doc.model, options));
    const warnings: string[] = [];
    let inputs = {};
    const outputs = await doc.model.run(given.inputs, {
      ...given.options,
      ...options,
      onInputs: (used) => (inputs = used),
      onWarning: (text) => void warnings.push(text),
    });
    if (warnings.length > 0) inform(about(doc, "Running"), warnings);
    return { revision: doc.revision, chosen, inputs, outputs, sample: samples[0]?.name };
  });
  lastRun.set(asked, { run });
}

/** Another tool only takes them, since its user has more to choose. Otherwise the model runs at once. */
export async function takeSamples(doc: Doc, samples: File[]): Promise<void> {
  if (samples.length === 0) return;
  chosenInputs.update(doc, { samples });
  if (isActive(doc) && takesSamples() && getState().panel !== "run") return;
  if (isActive(doc)) showPanel("run");
  await runModel(doc);
}
