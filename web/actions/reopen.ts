// Making a model from its files again: to compare with, or to replay its edits on.
import { openModel, type CallOptions, type EditReport, type Model } from "onnxsmith";
import { checksumOf } from "../files/checksum.js";
import { besideModel } from "../files/choose.js";
import { fingerprintOf, type Source, type SourceFile } from "../files/source.js";
import { baseName, counted } from "../format.js";
import { allEdits, countHeld, historyOf } from "../state/edits.js";
import { forgetEdits, type KeptEdits } from "../state/kept-edits.js";
import { inform, notify } from "../state/notices.js";
import { isOpen, latest, updateDoc, type Doc, type Edit } from "../state/store.js";
import { about, requireUnchanged, Withdrawn } from "../state/tasks.js";
import { attemptInTurn } from "../state/turns.js";
import { UNEDITED } from "./documents.js";
import { refresh } from "./edit.js";

export function openSource({ file, dataFiles }: Source, options: CallOptions): Promise<Model> {
  const onRecover = () => notify("good", "The worker was restarted", [`The edits of ${file.name} were replayed.`]);
  const externalData = Object.fromEntries(dataFiles.map((each) => [each.name, each]));
  return openModel(file, { ...options, externalData, onRecover });
}

/** Lends `work` the other model, or without one that of `doc` as it was before its edits. */
export async function withCounterpart<T>(
  doc: Doc,
  other: Doc | undefined,
  options: CallOptions,
  work: (counterpart: Model) => Promise<T>,
): Promise<T> {
  await requireUnchanged(doc);
  if (other) return requireUnchanged(other).then(() => work(other.model));
  const original = await openSource(doc.source, options);
  try {
    return await work(original);
  } finally {
    original.close();
  }
}

const applyTo = (model: Model, { steps, attachments }: Edit, options: CallOptions) =>
  model.apply({ version: 1, steps }, { ...options, attachments: attachments.map(({ file }) => file) });

/** Gives as many of the undone edits as still apply a place in the history, so that they can be redone. */
async function restoreUndone(model: Model, undone: Edit[], options: CallOptions): Promise<EditReport[][]> {
  const reports: EditReport[][] = [];
  for (const edit of undone) {
    const own = await applyTo(model, edit, options).catch(() => undefined);
    if (!own) break;
    reports.push(own);
  }
  for (let count = reports.length; count > 0; count--) await model.undo();
  return reports;
}

/**
 * Opens `source`, which holds the first `heldCount` edits already, and applies the rest. If one is refused, the
 * document stays as it was. Gives what is still wrong with the model's data.
 */
async function moveToSource(doc: Doc, source: Source, edits: Edit[], heldCount: number, options: CallOptions) {
  const [replayed, undone] = [edits.slice(heldCount), historyOf(doc).slice(doc.history.position)];
  const model = await openSource(source, options);
  const reports: EditReport[][] = [];
  try {
    for (const edit of replayed) reports.push(await applyTo(model, edit, options));
    reports.push(...(await restoreUndone(model, undone, options)));
    if (!isOpen(doc)) throw new Withdrawn();
  } catch (error) {
    model.close();
    throw error;
  }
  updateDoc(doc, {
    model,
    source,
    fingerprint: fingerprintOf(source),
    sourceChanged: false,
    attachments: [...replayed, ...undone].map(({ attachments }) => attachments),
    reports,
    earlierEdits: edits.slice(0, heldCount),
    savedAs: source.origin === "made" ? undefined : UNEDITED,
    view: {},
    selection: undefined,
  });
  doc.model.close();
  await refresh(latest(doc));
  const { problems } = await model.check({}, options);
  return problems.filter(({ code }) => code === "MISSING_DATA" || code === "BAD_TENSOR").map(({ message }) => message);
}

type PastWork = Pick<KeptEdits, "edits" | "downloads">;

/** The file may be one of the document's own downloads. */
async function countHeldIn({ file }: Source, { edits, downloads }: PastWork, options: CallOptions): Promise<number> {
  if (downloads.length === 0 || !(file instanceof File)) return 0;
  return countHeld(edits, downloads, file.name, await checksumOf(file, options));
}

const replayedText = (count: number) => (count > 0 ? [`Replayed ${counted(count, "edit")}.`] : []);

const withNewer = (old: SourceFile[], newer: File[]) => [
  ...old.filter(({ name }) => !newer.some((file) => file.name === name)),
  ...newer,
];

/** Those of `files` that the model reads its data from, under the names by which it knows them. */
export function dataFilesAmong({ model }: Doc, files: File[]): File[] {
  return model.dataFiles.flatMap((location) => {
    const namesakes = files.filter(({ name }) => baseName(name) === baseName(location));
    const file = namesakes.length > 1 ? namesakes.find(({ name }) => name.endsWith(location)) : namesakes[0];
    return file ? [new File([file], location, file)] : [];
  });
}

/** Adds or replaces data files. A single file that was chosen for `location` may have any name. */
export async function giveDataFiles(doc: Doc, files: File[], location?: string): Promise<unknown> {
  if (!files[0]) return;
  const given = location && files.length === 1 ? [new File(files, location, files[0])] : dataFilesAmong(doc, files);
  return attemptInTurn(doc, `Reading the data of ${doc.title}`, async (now, options) => {
    if (given.length === 0) {
      throw new Error(`It reads ${now.model.dataFiles.join(", ")}, and none of the files has such a name.`);
    }
    const origin = now.source.origin === "made" ? "made" : "disk";
    const source: Source = { ...now.source, origin, dataFiles: withNewer(now.source.dataFiles, given) };
    const edits = allEdits(now);
    // The model file may have changed too.
    const heldCount = now.sourceChanged
      ? await countHeldIn(source, { edits, downloads: now.downloads }, options)
      : now.earlierEdits.length;
    const faults = await moveToSource(now, source, edits, heldCount, options);
    const title =
      faults.length > 0 ? "Some weights still cannot be read" : `Read ${counted(given.length, "data file")}`;
    inform(about(doc, title), faults, replayedText(now.history.position));
  });
}

const modelAmong = (files: File[], wanted: string): File | undefined =>
  files.find(({ name }) => baseName(name) === wanted) ?? files.find(({ name }) => /\.(onnx|onnxtxt|json)$/i.test(name));

/** Replays on `source` those edits that it lacks. */
async function replayOn(doc: Doc, source: Source, work: PastWork, options: CallOptions) {
  const [{ file }, { edits }] = [source, work];
  const heldCount = await countHeldIn(source, work, options);
  const faults = await moveToSource(doc, source, edits, heldCount, options);
  const held = heldCount > 0 ? [`It is your own download, and holds ${counted(heldCount, "edit")} already.`] : [];
  inform(about(doc, `Reopened ${file.name}`), faults, [...held, ...replayedText(edits.length - heldCount)]);
}

/** `files` replace those of the same name; a model of another name replaces the model. */
export function replayOnNewFiles(doc: Doc, files: File[]): Promise<unknown> {
  const model = modelAmong(files, doc.source.file.name);
  if (!model && (files.length === 0 || dataFilesAmong(doc, files).length > 0)) return giveDataFiles(doc, files);
  return attemptInTurn(doc, `Reopening ${doc.title}`, async (now, options) => {
    if (!model) throw new Error(`Choose ${now.source.file.name}, or another model. None of these files is one.`);
    const { file, dataFiles } = besideModel(model, files);
    const source: Source = { file, dataFiles: withNewer(now.source.dataFiles, dataFiles), origin: "disk" };
    await replayOn(now, source, { edits: allEdits(now), downloads: now.downloads }, options);
  });
}

/** Replays the edits of an earlier visit on a model that has none. With `isSameFile`, it is the one that they left. */
export const resume = (doc: Doc, kept: KeptEdits, isSameFile: boolean) =>
  attemptInTurn(doc, "Replaying the edits", async (now, options) => {
    if (now.history.position > 0) throw new Error("The model has other edits by now. Undo those first.");
    if (isSameFile) {
      const faults = await moveToSource(now, now.source, kept.edits, kept.heldCount, options);
      inform(about(doc, "The edits are back"), faults, replayedText(kept.edits.length - kept.heldCount));
    } else {
      await replayOn(now, now.source, kept, options);
    }
    updateDoc(doc, { downloads: kept.downloads });
    await refresh(latest(doc));
    await forgetEdits(kept);
    return true;
  });
