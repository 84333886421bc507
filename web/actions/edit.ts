// Every change to a model passes through here, so that the page's copy of its history stays true.
import type { EditReport, Recipe } from "onnxsmith";
import { inWords } from "../format.js";
import { inform } from "../state/notices.js";
import { activeDoc, getState, updateDoc, type Doc } from "../state/store.js";
import { attempt, reported, track } from "../state/tasks.js";

/** Tells the page that the model has changed. */
export async function refresh({ id, model }: Pick<Doc, "id" | "model">): Promise<void> {
  const [history, recipe] = await Promise.all([model.history(), model.recipe()]);
  const revision = (getState().docs.find((doc) => doc.id === id)?.revision ?? 0) + 1;
  updateDoc({ id }, { history, recipe, revision });
}

function announce(title: string, reports: EditReport[]): void {
  const changes = reports.flatMap((report) => report.changes);
  const warnings = reports.flatMap((report) => report.warnings);
  inform(title, warnings, changes.length > 0 ? changes : ["There was nothing to change."]);
}

async function apply(doc: Doc, title: string, recipe: Recipe | string, files: File[]): Promise<EditReport[]> {
  const attachments = [...doc.attachments.filter(({ name }) => !files.some((file) => file.name === name)), ...files];
  const reports = await track(title, (options) => doc.model.apply(recipe, { ...options, attachments }));
  updateDoc(doc, { attachments });
  await refresh(doc);
  announce(title, reports);
  return reports;
}

/** Rejects if the edit is refused. */
export async function applyEdit(op: string, args: object): Promise<EditReport> {
  const files = Object.values(args)
    .flat()
    .filter((argument) => argument instanceof File);
  const [report] = await apply(activeDoc(), inWords(op), { version: 1, steps: [{ op, ...args }] }, files);
  return report as EditReport;
}

/** Shows a refusal to the user, and then gives undefined. */
export const edit = (op: string, args: object) => reported(inWords(op), applyEdit(op, args));

/** `files` are those that the recipe may refer to. */
export async function replay(doc: Doc, recipe: File, files: File[]): Promise<void> {
  const title = `Replaying ${recipe.name}`;
  await reported(
    title,
    recipe.text().then((text) => apply(doc, title, text, files)),
  );
}

let travelling: Promise<unknown> = Promise.resolve();

/** Undoes or redoes up to a place in the history. Requests queue, so that a held key skips no step. */
export function travelTo(place: (present: number) => number): Promise<unknown> {
  const doc = activeDoc();
  const travel = () =>
    attempt("Moving through the history", async ({ signal }) => {
      const { position, entries } = await doc.model.history();
      const target = Math.max(0, Math.min(entries.length, place(position)));
      try {
        for (let at = position; at > target && !signal?.aborted; at--) await doc.model.undo();
        for (let at = position; at < target && !signal?.aborted; at++) await doc.model.redo();
      } finally {
        if (target !== position) await refresh(doc);
      }
    });
  return (travelling = travelling.then(travel));
}

export const undo = () => travelTo((present) => present - 1);

export const redo = () => travelTo((present) => present + 1);
