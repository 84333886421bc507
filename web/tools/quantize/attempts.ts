// Trying ways to quantize a model. Each attempt takes the place of the last in the history.
import { stringifyJson, type QuantizeReport } from "onnxsmith";
import { applyEdit, undo } from "../../actions/edit.js";
import { DocState } from "../../state/doc-state.js";
import { editsInEffect, textsOf } from "../../state/edits.js";
import { latest, type Doc } from "../../state/store.js";
import { reported, requireUnchanged } from "../../state/tasks.js";
import { settled } from "../../state/turns.js";
import { chosenInputs, numberIn, samplesOf, type Inputs } from "../run/inputs.js";

export interface Method {
  mode: "weights" | "dynamic" | "static";
  bits: "4" | "8";
  unsignedWeights: boolean;
  int8Products: boolean;
  /** As it was typed. */
  minSnr: string;
  /** By each layer's output. */
  precisions: Record<string, string>;
}

export interface Attempt {
  method: Method;
  inputs: Inputs;
  report: QuantizeReport;
  statistics: File | undefined;
  /** The edits that came before it, and with it, as text. */
  before: string;
  after: string;
}

export const chosenMethod = new DocState<Method>({
  mode: "dynamic",
  bits: "4",
  unsignedWeights: false,
  int8Products: false,
  minSnr: "",
  precisions: {},
});

export const quantizing = new DocState<{ busy: boolean; attempts: Attempt[] }>({ busy: false, attempts: [] });

const stateOf = (doc: Doc) => stringifyJson(textsOf(editsInEffect(doc)));

/** The attempts that began with this model, and the one that it shows now. */
export function attemptsOf(doc: Doc) {
  const [{ attempts }, state] = [quantizing.of(doc), stateOf(doc)];
  const current = attempts.findLast(({ after }) => after === state);
  return { current, attempts: attempts.filter(({ before }) => before === (current?.before ?? state)) };
}

async function tryMethod(asked: Doc, method: Method, inputs: Inputs): Promise<Attempt> {
  const given = { ...samplesOf(inputs), minSnr: numberIn("The signal-to-noise ratio", method.minSnr) };
  const { current, attempts } = attemptsOf(await settled(asked));
  await requireUnchanged(latest(asked));
  if (current) await undo(asked);
  const before = stateOf(latest(asked));
  const measured = attempts.find(
    (earlier) => earlier.inputs === inputs && earlier.method.mode === method.mode,
  )?.statistics;
  const { mode, bits, unsignedWeights, int8Products, precisions } = method;
  const form =
    mode === "weights" ? { bits, ...(int8Products && { int8Products }) } : unsignedWeights && { unsignedWeights };
  const args = { ...given, mode, ...form, precisions, statistics: measured };
  const report = (await applyEdit(asked, "quantize", args)) as QuantizeReport;
  const doc = latest(asked);
  // The search for a ratio records the precisions that it found.
  const found = doc.recipe.steps.at(-1)?.precisions as Method["precisions"] | undefined;
  const settledMethod = { ...method, minSnr: "", precisions: found ?? {} };
  return {
    method: settledMethod,
    inputs,
    report,
    statistics: report.statistics ?? measured,
    before,
    after: stateOf(doc),
  };
}

export async function quantizeDoc(doc: Doc, method: Method, inputs = chosenInputs.of(doc)): Promise<void> {
  const { busy, attempts } = quantizing.of(latest(doc));
  if (busy) return;
  quantizing.update(doc, { busy: true });
  const attempt = await reported(doc, "Quantizing", tryMethod(doc, method, inputs));
  const repeated = attempts.findIndex(({ after }) => after === attempt?.after);
  const all = attempt && (repeated < 0 ? [...attempts, attempt] : attempts.with(repeated, attempt));
  quantizing.set(doc, { busy: false, attempts: all ?? attempts });
}
