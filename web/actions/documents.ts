import { stringifyJson, type Model } from "onnxsmith";
import { getState, setState, type Doc, type Source } from "../state/store.js";

const NO_EDITS: Doc["recipe"] = { version: 1, steps: [] };

let lastId = 0;

export const isUnsaved = (doc: Doc): boolean => doc.savedAs !== stringifyJson(doc.recipe);

export function activate(id: number | undefined): void {
  setState({ activeId: id, panel: "inspector", cuts: [] });
}

/** `onDisk` says that closing it unedited loses nothing. */
export function addDoc(model: Model, source: Source, onDisk: boolean): number {
  const doc: Doc = {
    id: ++lastId,
    name: source.file.name,
    model,
    source,
    revision: 0,
    history: { entries: [], position: 0 },
    recipe: NO_EDITS,
    attachments: [],
    savedAs: onDisk ? stringifyJson(NO_EDITS) : undefined,
    view: {},
  };
  setState({ docs: [...getState().docs, doc] });
  return doc.id;
}

export function closeDoc(doc: Doc): void {
  if (isUnsaved(doc) && !confirm(`${doc.name} has changes that were not downloaded. Close it anyway?`)) return;
  const docs = getState().docs.filter(({ id }) => id !== doc.id);
  setState({ docs });
  if (getState().activeId === doc.id) activate(docs.at(-1)?.id);
  doc.model.close();
}

export function warnOfUnsavedEdits(event: BeforeUnloadEvent): void {
  if (getState().docs.some(isUnsaved)) event.preventDefault();
}
