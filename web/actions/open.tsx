// What happens to files that are dropped or chosen.
import { besideModel, chooseFiles } from "../files/choose.js";
import { isFrozenGraph, isOtherText, sortFiles, type SortedFiles } from "../files/sort-files.js";
import { baseName, byteSize } from "../format.js";
import { notify } from "../state/notices.js";
import { openDialog, takesSamples, type Doc } from "../state/store.js";
import { reported } from "../state/tasks.js";
import { ListPicker } from "../widgets/Picker.js";
import { replay } from "./edit.js";
import { replaceConstantFromFile } from "./graph-edits.js";
import { openFromFiles } from "./open-model.js";
import { dataFilesAmong, giveDataFiles, replayOnNewFiles } from "./reopen.js";

const WHAT_CAN_BE_DROPPED =
  "Drop a model (.onnx, .onnxtxt, .json, or TensorFlow's .pb). An open model also takes its data files, a recipe, " +
  "a .npy file for a constant, and a photo, a WAV sound or a .npz file to run on.";

export async function openAmong(model: File, files: File[]): Promise<Doc | undefined> {
  if (!(await isFrozenGraph(model))) return openFromFiles(besideModel(model, files));
  return (await import("../dialogs/TensorFlowDialog.js")).openFrozenGraph(model);
}

/** Models that the recipe names are its attachments, and any other is its subject. */
async function replayDropped(doc: Doc | undefined, recipe: File, models: File[], files: File[]): Promise<void> {
  const text = await recipe.text();
  const others = files.filter((file) => file !== recipe);
  const subject = models.find(({ name }) => !text.includes(JSON.stringify(name)));
  const target = subject ? await openAmong(subject, others) : doc;
  const named = others.filter(({ name }) => text.includes(name));
  if (target) await replay(target, recipe, named);
  else if (!subject) notify("warning", `${recipe.name} is a recipe`, ["Open a model first, or drop both together."]);
}

async function openModels(models: File[], files: File[]): Promise<void> {
  if (models.length > 1 && models.some(({ name }) => name.includes("/"))) {
    const choices = models.map((model) => ({
      title: model.name,
      tag: byteSize(model.size),
      choose: () => reported(undefined, "Reading the files", openAmong(model, files)),
    }));
    return openDialog(undefined, <ListPicker title="Which model of this folder?" choices={choices} />);
  }
  for (const model of models) await openAmong(model, files);
}

async function giveInputs(doc: Doc, { samples, arrays }: SortedFiles): Promise<unknown> {
  const [array] = arrays;
  const files = samples.length > 0 ? samples : arrays;
  if (samples.length > 0 || arrays.length > 1 || takesSamples()) {
    return (await import("../tools/run/running.js")).takeSamples(doc, files);
  }
  if (doc.selection?.kind === "value") return replaceConstantFromFile(doc, doc.selection, array as File);
  notify("warning", `Nothing to do with ${array?.name}`, ["Drop it on a constant, or open Run to use it as an input."]);
}

/** `doc` is the model that was on the screen when the user gave the files. */
export async function openFiles(doc: Doc | undefined, files: File[]): Promise<unknown> {
  const [first] = files;
  if (!first) return;
  const sorted = await sortFiles(files);
  const { models, recipe, samples, arrays } = sorted;
  const isSource = ({ name }: File) => doc?.source.origin !== "made" && baseName(name) === doc?.source.file.name;
  if (doc?.sourceChanged && files.some(isSource)) return replayOnNewFiles(doc, files);
  if (recipe) return replayDropped(doc, recipe, models, files);
  if (models.length > 0) return openModels(models, files);
  if (doc && dataFilesAmong(doc, files).length > 0) return giveDataFiles(doc, files);
  if (samples.length + arrays.length > 0) {
    return doc ? giveInputs(doc, sorted) : notify("warning", `Open a model first, then drop ${baseName(first.name)}`);
  }
  // The core says best what a binary file is, and it may be a model under any name.
  if (files.length === 1 && !(await isOtherText(first))) return openAmong(first, files);
  const title = files.length === 1 ? `${first.name} is not a model` : "No model among these files";
  notify("error", title, [WHAT_CAN_BE_DROPPED]);
}

export async function chooseAndOpen(doc: Doc | undefined, settings = {}): Promise<void> {
  const files = await chooseFiles({ multiple: true, ...settings });
  await reported(undefined, "Reading the files", openFiles(doc, files));
}
