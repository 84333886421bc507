// What happens to files that are dropped or chosen.
import { besideModel, chooseFiles } from "../files/choose.js";
import { sortFiles } from "../files/sort-files.js";
import { byteSize } from "../format.js";
import { notify } from "../state/notices.js";
import { activeIn, getState, openDialog, type Doc } from "../state/store.js";
import { reported } from "../state/tasks.js";
import { ListPicker } from "../widgets/Picker.js";
import { replay } from "./edit.js";
import { replaceConstantFromFile } from "./graph-edits.js";
import { openFromFiles } from "./open-model.js";
import { addDataFiles, replayOnNewFiles } from "./reopen.js";

const openAmong = (model: File, files: File[]) => openFromFiles(besideModel(model, files));

async function giveToOpenModel(doc: Doc, files: File[], array: File | undefined): Promise<unknown> {
  if (array && files.length === 1) {
    if (doc.selection?.kind === "value") return replaceConstantFromFile(doc.selection, array);
    return notify("warning", `Nothing to do with ${array.name}`, ["Drop it on a constant, or select one first."]);
  }
  const { problems } = await doc.model.check();
  const isMissed = ({ name }: File) =>
    problems.some(({ code, message }) => code === "MISSING_DATA" && message.includes(name.replace(/^.*\//, "")));
  return files.some(isMissed) ? addDataFiles(doc, files) : openAmong(files[0] as File, files);
}

export async function openFiles(files: File[]): Promise<unknown> {
  if (files.length === 0) return;
  const { models, recipe, array } = await sortFiles(files);
  const doc = activeIn(getState());
  const others = files.filter((file) => file !== recipe);
  if (doc?.sourceChanged && files.some(({ name }) => name === doc.source.file.name))
    return replayOnNewFiles(doc, files);
  if (recipe) {
    // Models that the recipe names are its attachments, and any other is its subject.
    const text = await recipe.text();
    const subject = models.find(({ name }) => !text.includes(JSON.stringify(name)));
    const target = subject ? await openAmong(subject, others) : doc;
    if (target)
      return replay(
        target,
        recipe,
        others.filter(({ name }) => text.includes(name)),
      );
    return subject ?? notify("warning", `${recipe.name} is a recipe`, ["Open a model first, or drop both together."]);
  }
  if (models.length > 1 && models.some(({ name }) => name.includes("/"))) {
    const choices = models.map((model) => ({
      title: model.name,
      tag: byteSize(model.size),
      choose: () => openAmong(model, files),
    }));
    return openDialog(<ListPicker title="Which model of this folder?" choices={choices} />);
  }
  for (const model of models) await openAmong(model, files);
  if (models.length > 0) return;
  if (doc) return giveToOpenModel(doc, files, array);
  // The core says best what a file is, if it is no model.
  if (files.length === 1) return openAmong(files[0] as File, files);
  notify("error", "No model among these files", ["A model's name ends in .onnx, .onnxtxt, .json or .pb."]);
}

export async function chooseAndOpen(settings = {}): Promise<void> {
  await reported("Reading the files", chooseFiles({ multiple: true, ...settings }).then(openFiles));
}
