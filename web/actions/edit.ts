// Every change to a model passes through here, so that the page's copy of its history stays true.
import { stringifyJson, type CallOptions, type EditReport, type Model, type SizeQuestions } from "onnxsmith";
import { attach } from "../files/attachments.js";
import { keepEdits } from "../state/kept-edits.js";
import { inform, notify } from "../state/notices.js";
import { isActive, isOpen, latest, showPanel, updateDoc, type Attachment, type Doc } from "../state/store.js";
import { about, hasCode, reported, Withdrawn } from "../state/tasks.js";
import { attemptInTurn, inTurn } from "../state/turns.js";
import { titleOf } from "../wording.js";

/** Finds further arguments once it is the edit's turn. */
type LookUp = (options: CallOptions) => Promise<object>;

type EditMethods = Record<string, (args: object, options: CallOptions) => Promise<EditReport>>;

/** Tells the page that the model has changed. `entry` belongs to the edit that `doc` did not have yet. */
export async function refresh(doc: Doc, entry?: { attachments: Attachment[]; reports: EditReport[] }): Promise<void> {
  const [history, recipe] = await Promise.all([doc.model.history(), doc.model.recipe()]);
  const { position } = doc.history;
  const isNew = entry && history.position > position;
  updateDoc(doc, {
    history,
    recipe,
    revision: doc.revision + 1,
    inquiry: undefined,
    ...(isNew && {
      attachments: [...doc.attachments.slice(0, position), entry.attachments],
      reports: [...doc.reports.slice(0, position), entry.reports],
    }),
  });
  if (isOpen(doc)) void keepEdits(latest(doc));
}

function announce(doc: Doc, title: string, reports: EditReport[]): void {
  const changes = reports.flatMap((report) => report.changes);
  const warnings = reports.flatMap((report) => report.warnings);
  // A warning stays, perhaps until another model is shown.
  inform(
    warnings.length > 0 ? `${doc.title}: ${title}` : about(doc, title),
    warnings,
    changes.length > 0 ? changes : ["There was nothing to change."],
  );
}

/** Puts a copy in the place of each file that the step will name. Samples are only measured. */
async function withCopies(args: object, options: CallOptions) {
  const attachments: Attachment[] = [];
  async function copy(argument: unknown): Promise<unknown> {
    if (Array.isArray(argument) && argument[0] instanceof File) return Promise.all(argument.map(copy));
    if (!(argument instanceof File)) return argument;
    const attachment = await attach(argument, options);
    attachments.push(attachment);
    return attachment.file;
  }
  const entries = Object.entries(args).map(async ([name, argument]) => [
    name,
    name === "samples" ? argument : await copy(argument),
  ]);
  return { copied: Object.fromEntries(await Promise.all(entries)) as object, attachments };
}

/** The method may do more than the recipe's step: that of extract makes a trial run. */
const callMethod = (model: Model, op: string, args: object, options: CallOptions) =>
  ((model as unknown as EditMethods)[op] as EditMethods[string]).call(model, args, options);

/** Rejects if the edit is refused. One that needs answers leaves its questions in the document. */
export function applyEdit(doc: Doc, op: string, given: object, lookUp?: LookUp): Promise<EditReport> {
  const title = titleOf(op);
  const hasFiles = Object.values(given).some((argument) => [argument].flat()[0] instanceof File);
  const request = hasFiles ? undefined : stringifyJson([op, given, lookUp && doc.selection]);

  async function work(now: Doc, options: CallOptions): Promise<EditReport> {
    const { copied: args, attachments } = await withCopies({ ...given, ...(await lookUp?.(options)) }, options);
    const report = await callMethod(now.model, op, args, options).catch((error: unknown) => {
      if (!hasCode(error, "NEEDS_ANSWER")) throw error;
      const { questions } = error.details as SizeQuestions;
      updateDoc(doc, { inquiry: { op, args, questions } });
      if (!isActive(doc)) notify("warning", about(doc, title), ["It waits for your answers."]);
      throw new Withdrawn();
    });
    // A method that measures gives the file that its step names.
    const made = Object.values(report).filter((part) => part instanceof File);
    attachments.push(...(await Promise.all(made.map((file) => attach(file, {})))));
    await refresh(now, { attachments, reports: [report] });
    // That report has a panel, with links to the graph.
    if (op === "fuse" && isActive(doc)) showPanel("transformer");
    else announce(doc, title, [report]);
    return report;
  }
  return inTurn(doc, title, work, request);
}

/** Shows a refusal to the user, and then gives undefined. */
export const edit = (doc: Doc, op: string, args: object, lookUp?: LookUp) =>
  reported(doc, titleOf(op), applyEdit(doc, op, args, lookUp));

/** `files` are those that the recipe may refer to. */
export async function replay(doc: Doc, recipe: File, files: File[]): Promise<void> {
  const title = `Replaying ${recipe.name}`;
  await attemptInTurn(doc, title, async (now, options) => {
    const attachments = await Promise.all(files.map((file) => attach(file, options)));
    const copies = attachments.map(({ file }) => file);
    const reports = await now.model.apply(await recipe.text(), { ...options, attachments: copies });
    await refresh(now, { attachments, reports });
    announce(doc, title, reports);
  });
}

/** Undoes or redoes up to a place in the history. */
export const travelTo = (doc: Doc, place: (present: number) => number) =>
  attemptInTurn(doc, "Moving through the history", async (now, { signal }) => {
    const { position, entries } = now.history;
    const target = Math.max(0, Math.min(entries.length, place(position)));
    try {
      for (let at = position; at > target && !signal?.aborted; at--) await now.model.undo();
      for (let at = position; at < target && !signal?.aborted; at++) await now.model.redo();
    } finally {
      if (target !== position) await refresh(now);
    }
  });

export const undo = (doc: Doc) => travelTo(doc, (present) => present - 1);

export const redo = (doc: Doc) => travelTo(doc, (present) => present + 1);
