import { stringifyJson, type Model } from "onnxsmith";
import { fingerprintOf, type Source } from "../files/source.js";
import { forgetEdits } from "../state/kept-edits.js";
import { getState, isActive, latest, setState, type Doc } from "../state/store.js";
import { hasTypedText } from "../state/typed-text.js";

const NO_EDITS: Doc["recipe"] = { version: 1, steps: [] };
export const UNEDITED = stringifyJson(NO_EDITS);

export const isUnsaved = (doc: Doc): boolean => doc.savedAs !== stringifyJson(doc.recipe);

export function activate(doc: Doc | undefined): void {
  if (!doc || !isActive(doc)) setState({ activeId: doc?.id, panel: "inspector", cuts: [] });
}

/** Shows a model that some work has brought, unless the user is in the middle of a dialog about another. */
export function present(doc: Doc | undefined): void {
  if (!doc || getState().dialog?.docId !== undefined) return;
  setState({ page: "graph" });
  activate(doc);
}

export function activateNeighbour(doc: Doc, step: number): void {
  const { docs } = getState();
  activate(docs.at((docs.findIndex(({ id }) => id === doc.id) + step) % docs.length));
}

function unusedTitle(name: string): string {
  const titles = new Set(getState().docs.map(({ title }) => title));
  let title = name;
  for (let number = 2; titles.has(title); number++) title = `${name} (${number})`;
  return title;
}

export function addDoc(model: Model, source: Source): Doc {
  const doc: Doc = {
    id: crypto.getRandomValues(new Uint32Array(2)).join("-"),
    name: source.file.name,
    title: unusedTitle(source.file.name),
    model,
    source,
    fingerprint: fingerprintOf(source),
    revision: 0,
    history: { entries: [], position: 0 },
    recipe: NO_EDITS,
    attachments: [],
    reports: [],
    earlierEdits: [],
    downloads: [],
    savedAs: source.origin === "made" ? undefined : UNEDITED,
    view: {},
    toolStates: new Map(),
  };
  setState({ docs: [...getState().docs, doc] });
  return doc;
}

export function closeDoc(doc: Doc): void {
  if (isUnsaved(doc) && !confirm(`${doc.title} has changes that were not downloaded. Close it anyway?`)) return;
  const { model } = latest(doc);
  const docs = getState().docs.filter(({ id }) => id !== doc.id);
  setState({ docs });
  if (isActive(doc)) activate(docs.at(-1));
  model.close();
  void forgetEdits(doc);
}

export function warnOfUnsavedEdits(event: BeforeUnloadEvent): void {
  if (hasTypedText() || getState().docs.some(isUnsaved)) event.preventDefault();
}
