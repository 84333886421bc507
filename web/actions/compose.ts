// Work that makes new models.
import { mergeBranches, mergeModels, stringifyJson, type CallOptions, type Model } from "onnxsmith";
import { download } from "../files/download.js";
import { zip } from "../files/zip.js";
import { counted, stemOf } from "../format.js";
import { inform } from "../state/notices.js";
import { isActive, type Doc } from "../state/store.js";
import { requireUnchanged } from "../state/tasks.js";
import { attemptInTurn, settled } from "../state/turns.js";
import { hasTypedText } from "../state/typed-text.js";
import { addDoc, present } from "./documents.js";

type SplitArguments = Parameters<Model["split"]>[0];

/** Makes a document of a model that has no file yet. Its errors are for the download to ask about. */
export async function adopt(model: Model, name: string, options: CallOptions, frozenGraph?: File): Promise<Doc> {
  try {
    const [file, ...dataFiles] = await model.toFiles({ ...options, name, force: true });
    return addDoc(model, { file: file as File, dataFiles, origin: "made", frozenGraph });
  } catch (error) {
    model.close();
    throw error;
  }
}

export async function adoptAll(models: Model[], warnings: string[], options: CallOptions): Promise<Doc[]> {
  const docs: Doc[] = [];
  try {
    for (const model of models) docs.push(await adopt(model, model.name, options));
  } finally {
    for (const model of models.slice(docs.length)) model.close();
  }
  inform(`Opened ${counted(docs.length, "model")}`, warnings);
  return docs;
}

/** What was made of `doc` stays in the background if the user has gone on to something else. */
function presentResult(doc: Doc, result: Doc | undefined): void {
  if (isActive(doc) && !hasTypedText()) present(result);
}

export function openParts(doc: Doc, how: SplitArguments) {
  async function work(now: Doc, options: CallOptions) {
    await requireUnchanged(now);
    const parts = await now.model.split(how, options);
    presentResult(doc, (await adoptAll(parts, parts.warnings, options))[0]);
  }
  return attemptInTurn(doc, "Splitting", work, stringifyJson(["open", how]));
}

export function downloadParts(doc: Doc, how: SplitArguments) {
  async function work(now: Doc, options: CallOptions) {
    await requireUnchanged(now);
    const parts = await now.model.split(how, options);
    try {
      const files = await Promise.all(parts.map((part) => part.toFiles(options)));
      const manifest = new File([`${stringifyJson(parts.manifest, 2)}\n`], "split.json");
      download(await zip([...files.flat(), manifest], options), `${stemOf(doc.name)}-parts.zip`);
      inform(`Split into ${counted(parts.length, "part")}`, parts.warnings);
    } finally {
      for (const part of parts) part.close();
    }
  }
  return attemptInTurn(doc, "Splitting", work, stringifyJson(["download", how]));
}

/** Outputs and the inputs that they feed, none for side by side; or the name of the input that chooses a branch. */
type Merging = { connect: [string, string][] } | { condition: string };

function merge([first, second]: Model[], how: Merging, options: CallOptions) {
  const pair = [first as Model, second as Model] as const;
  if ("condition" in how) return mergeBranches(...pair, { ...how, ...options });
  return mergeModels(pair, { ...(how.connect.length > 0 ? how : { sideBySide: true }), ...options });
}

/** `pair` holds `doc` and another, in running order. */
export function mergeDocs(doc: Doc, pair: Doc[], how: Merging) {
  const other = settled(pair.find(({ id }) => id !== doc.id) as Doc);
  async function work(now: Doc, options: CallOptions) {
    const docs = await Promise.all(pair.map(async ({ id }) => (id === doc.id ? now : other)));
    await Promise.all(docs.map(requireUnchanged));
    const models = docs.map(({ model }) => model);
    const merged = await merge(models, how, options);
    // As transformers.js names a pair of decoders.
    const name = "condition" in how ? `${stemOf((docs[1] as Doc).name)}_merged.onnx` : "merged.onnx";
    presentResult(doc, await adopt(merged, name, options));
    inform(`Merged ${docs.map(({ title }) => title).join(" and ")}`, merged.mergeReport.warnings);
  }
  return attemptInTurn(doc, "Merging", work, stringifyJson([pair.map(({ id }) => id), how]));
}
