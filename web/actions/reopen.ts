// Making a model from its files again: to compare with, or to replay its edits on.
import { openModel, type CallOptions, type Model } from "onnxsmith";
import { besideModel } from "../files/choose.js";
import { counted } from "../format.js";
import { notify } from "../state/notices.js";
import { updateDoc, type Doc, type Source } from "../state/store.js";
import { attempt } from "../state/tasks.js";
import { refresh } from "./edit.js";

export function openSource({ file, dataFiles }: Source, options: CallOptions): Promise<Model> {
  const onRecover = () => notify("good", "The worker was restarted", [`The edits of ${file.name} were replayed.`]);
  return openModel(file, { ...options, externalData: dataFiles, onRecover });
}

/** Lends `work` the other model, or without one the model of `source` as it was before its edits. */
export async function withCounterpart<T>(
  source: Source,
  other: Model | undefined,
  options: CallOptions,
  work: (counterpart: Model) => Promise<T>,
): Promise<T> {
  if (other) return work(other);
  const original = await openSource(source, options);
  try {
    return await work(original);
  } finally {
    original.close();
  }
}

/** If an edit is refused on the new files, the document stays as it was. */
async function moveToSource(doc: Doc, source: Source): Promise<void> {
  const edits = doc.history.entries.slice(0, doc.history.position);
  await attempt(`Reopening ${doc.name}`, async (options) => {
    const model = await openSource(source, options);
    try {
      for (const { steps } of edits)
        await model.apply({ version: 1, steps }, { ...options, attachments: doc.attachments });
    } catch (error) {
      model.close();
      throw error;
    }
    updateDoc(doc, { model, source, sourceChanged: false, selection: undefined, view: {} });
    doc.model.close();
    await refresh({ id: doc.id, model });
    notify("good", `Reopened ${doc.name}`, edits.length > 0 ? [`Replayed ${counted(edits.length, "edit")}.`] : []);
  });
}

const withNewer = (old: File[], newer: File[]) => [
  ...old.filter(({ name }) => !newer.some((file) => file.name === name)),
  ...newer,
];

export async function addDataFiles(doc: Doc, files: File[]): Promise<void> {
  if (files.length > 0) await moveToSource(doc, { ...doc.source, dataFiles: withNewer(doc.source.dataFiles, files) });
}

/** `files` replace those of the same name; a model of another name replaces the model. */
export async function replayOnNewFiles(doc: Doc, files: File[]): Promise<void> {
  const model =
    files.find(({ name }) => name === doc.source.file.name) ?? files.find(({ name }) => /\.onnx$/i.test(name));
  if (!model) return addDataFiles(doc, files);
  const { file, dataFiles } = besideModel(model, files);
  await moveToSource(doc, { file, dataFiles: withNewer(doc.source.dataFiles, dataFiles) });
}
