import { verify, type VerifyReport } from "onnxsmith";
import { bringIntoView } from "../actions/navigation.js";
import { withCounterpart } from "../actions/reopen.js";
import { DocState } from "../state/doc-state.js";
import { loadInfo } from "../state/queries.js";
import { isActive, latest, type Doc } from "../state/store.js";
import { attempt } from "../state/tasks.js";
import { settled } from "../state/turns.js";
import { chosenInputs, numberIn, optionsOf } from "./run/inputs.js";

/** The numbers are text as it was typed. */
export const chosenLimits = new DocState({ atol: "", rtol: "", minSnr: "", trials: "", tokens: "", layers: false });

export const lastVerdict = new DocState<{ busy?: boolean; subject?: unknown[]; report?: VerifyReport }>({});

/** All that a verdict depends on. */
const subjectOf = (doc: Doc, other: Doc | undefined) => [
  doc.revision,
  other?.id,
  other?.revision,
  chosenLimits.of(doc),
  chosenInputs.of(doc),
];

/** A verdict is shown only while it is true of what is on the screen. */
export function verdictOn(doc: Doc, other: Doc | undefined): VerifyReport | undefined {
  const { subject, report } = lastVerdict.of(doc);
  return subjectOf(doc, other).every((part, index) => part === subject?.[index]) ? report : undefined;
}

/** Without `against`, the model is set against what it was before its edits. */
export async function verifyDoc(asked: Doc, against: Doc | undefined): Promise<void> {
  if (lastVerdict.of(latest(asked)).busy) return;
  lastVerdict.set(asked, { busy: true });
  const verdict = await attempt(asked, "Verifying", async (options) => {
    const [doc, other] = [await settled(asked), against && (await settled(against))];
    const { atol, rtol, minSnr, trials, tokens, layers } = chosenLimits.of(doc);
    const limits = {
      atol: numberIn("The absolute tolerance", atol),
      rtol: numberIn("The relative tolerance", rtol),
      minSnr: numberIn("The signal-to-noise ratio", minSnr),
      trials: numberIn("The number of trials", trials),
      tokens: numberIn("The number of tokens", tokens),
    };
    const { inputs, options: given } = optionsOf(chosenInputs.of(doc), await loadInfo(doc.model, options));
    const report = await withCounterpart(doc, other, options, (original) =>
      verify(original, doc.model, { ...given, ...limits, inputs, layers, batch: "edited", ...options }),
    );
    return { subject: subjectOf(doc, other), report };
  });
  lastVerdict.set(asked, { ...verdict });
  const first = verdict?.report.firstDifferenceInEdited;
  if (first && isActive(asked)) await bringIntoView(asked, { kind: "value", name: first });
}
