// Work that makes new models.
import { mergeModels, stringifyJson, type CallOptions, type Model } from "onnxsmith";
import { download } from "../files/download.js";
import { zip } from "../files/zip.js";
import { counted, stemOf } from "../format.js";
import { inform } from "../state/notices.js";
import { activeDoc, type Doc } from "../state/store.js";
import { attempt } from "../state/tasks.js";
import { activate, addDoc } from "./documents.js";

type SplitArguments = Parameters<Model["split"]>[0];

/** Makes a document of a model that has no file yet, and gives its id. */
export async function adopt(model: Model, name: string, options: CallOptions): Promise<number> {
  try {
    const [file, ...dataFiles] = await model.toFiles({ ...options, name });
    return addDoc(model, { file: file as File, dataFiles }, false);
  } catch (error) {
    model.close();
    throw error;
  }
}

/** Shows the first. */
export async function adoptAll(models: Model[], warnings: string[], options: CallOptions): Promise<void> {
  const ids = await Promise.all(models.map((model) => adopt(model, model.name, options)));
  activate(ids[0]);
  inform(`Opened ${counted(ids.length, "model")}`, warnings);
}

export const openParts = (how: SplitArguments) =>
  attempt("Splitting", async (options) => {
    const parts = await activeDoc().model.split(how, options);
    await adoptAll(parts, parts.warnings, options);
  });

export function downloadParts(how: SplitArguments) {
  const { model, name } = activeDoc();
  return attempt("Splitting", async (options) => {
    const parts = await model.split(how, options);
    try {
      const files = await Promise.all(parts.map((part) => part.toFiles(options)));
      const manifest = new File([`${stringifyJson(parts.manifest, 2)}\n`], "split.json");
      download(await zip([...files.flat(), manifest], options), `${stemOf(name)}-parts.zip`);
      inform(`Split into ${counted(parts.length, "part")}`, parts.warnings);
    } finally {
      for (const part of parts) part.close();
    }
  });
}

export const mergeDocs = (first: Doc, second: Doc, connect: [string, string][]) =>
  attempt("Merging", async (options) => {
    const how = connect.length > 0 ? { connect } : { sideBySide: true };
    const merged = await mergeModels([first.model, second.model], { ...how, ...options });
    activate(await adopt(merged, "merged.onnx", options));
    inform(`Merged ${first.name} and ${second.name}`, merged.mergeReport.warnings);
  });
