// What happens to files that are dropped or chosen.
import type { CallOptions } from "onnxsmith";
import { besideModel, chooseFiles } from "../files/choose.js";
import { sortFiles } from "../files/sort-files.js";
import { byteSize, stemOf } from "../format.js";
import { inform, notify } from "../state/notices.js";
import { activeIn, getState, openDialog, setState, type Doc, type Source } from "../state/store.js";
import { attempt, reported } from "../state/tasks.js";
import { ListPicker } from "../widgets/Picker.js";
import { adopt } from "./compose.js";
import { activate, addDoc } from "./documents.js";
import { replay } from "./edit.js";
import { replaceConstantFromFile } from "./graph-edits.js";
import { addDataFiles, openSource, replayOnNewFiles } from "./reopen.js";

/** ONNX models begin with their IR version, a number in field 1; a TensorFlow graph has a node there. */
async function isTensorFlow(file: File): Promise<boolean> {
  if (file.name === "saved_model.pb") return true;
  return /\.pb$/i.test(file.name) && !(await file.slice(0, 1).text()).startsWith("\x08");
}

async function openDoc(source: Source, options: CallOptions): Promise<number> {
  if (!(await isTensorFlow(source.file))) return addDoc(await openSource(source, options), source, true);
  const { fromTensorFlow } = await import("onnxsmith/tensorflow");
  const warnings: string[] = [];
  const model = await fromTensorFlow(source.file, { ...options, onWarning: (text) => void warnings.push(text) });
  inform(`Converted ${source.file.name} to ONNX`, warnings);
  return adopt(model, `${stemOf(source.file.name)}.onnx`, options);
}

/** A model that is opened for a tool's panel stays in the background. */
async function show(title: string, open: (options: CallOptions) => Promise<number>): Promise<Doc | undefined> {
  const id = await attempt(title, open);
  if (id === undefined) return undefined;
  const { docs, panel } = getState();
  if (docs.length === 1 || !["merge", "verify", "compare"].includes(panel)) {
    setState({ page: "graph" });
    activate(id);
  }
  return docs.find((doc) => doc.id === id);
}

const openAmong = (model: File, files: File[]) =>
  show(`Opening ${model.name}`, (options) => openDoc(besideModel(model, files), options));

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

async function fetchFile(address: string | URL, name: string, { signal }: CallOptions): Promise<File> {
  const response = await fetch(address, { signal });
  if (!response.ok) throw new Error(`The server answered ${response.status} for ${name}.`);
  return new File([await response.blob()], name);
}

export const openExample = () =>
  show("Opening the example", async (options) =>
    openDoc(
      { file: await fetchFile(new URL("./example.onnx", import.meta.url), "example.onnx", options), dataFiles: [] },
      options,
    ),
  );

/** `onnxsmith edit MODEL` lists the names of the model and its data files in the page's head. */
export async function openServedModel(): Promise<void> {
  const names = [...document.querySelectorAll<HTMLMetaElement>("meta[name=served-file]")].map(({ content }) =>
    decodeURIComponent(content),
  );
  if (names.length === 0) return;
  await show(`Opening ${names[0]}`, async (options) => {
    const [file, ...dataFiles] = await Promise.all(
      names.map((name, index) => fetchFile(`./served/${index}`, name, options)),
    );
    return openDoc({ file: file as File, dataFiles }, options);
  });
}
