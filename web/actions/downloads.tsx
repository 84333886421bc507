import { exportText, stringifyJson, type CallOptions, type Model, type SaveOptions, type ViewValue } from "onnxsmith";
import { checksumOf } from "../files/checksum.js";
import { download } from "../files/download.js";
import { svgToPng } from "../files/png.js";
import { sourceChanged } from "../files/source.js";
import { zip } from "../files/zip.js";
import { counted, editedStem, stemOf } from "../format.js";
import { allEdits, textsOf } from "../state/edits.js";
import { keepEdits } from "../state/kept-edits.js";
import { notify } from "../state/notices.js";
import { latest, openDialog, updateDoc, type Doc } from "../state/store.js";
import { about, hasCode, reported, requireUnchanged } from "../state/tasks.js";
import { attemptInTurn, inTurn } from "../state/turns.js";
import { applyTypedText } from "../state/typed-text.js";
import { Question } from "../widgets/Question.js";
import { scopeOf, shownScope } from "./graph-edits.js";

const TITLE = "Downloading";

type Saving = (now: Doc, options: CallOptions & { force: boolean }) => Promise<void>;

/** Runs a query, and gathers what it writes. */
async function gather(model: Model, query: string, args: object, options: CallOptions): Promise<Blob> {
  const pieces: Blob[] = [];
  await model.query(query, args, { ...options, write: (bytes) => void pieces.push(new Blob([bytes])) });
  return new Blob(pieces);
}

/** An edited model gets a new name, so that it does not take the place of the file that it is read from. */
const stemFor = ({ name, source, recipe }: Doc) =>
  recipe.steps.length > 0 && source.origin !== "made" ? editedStem(name) : stemOf(name);

async function warnOfErrors(doc: Doc, options: CallOptions): Promise<void> {
  const errors = (await doc.model.check({}, options)).problems.filter(({ severity }) => severity === "error");
  if (errors.length === 0) return;
  const lacksData = errors.some(({ code }) => code === "MISSING_DATA");
  const title = lacksData ? "The download lacks weights" : `The download has ${counted(errors.length, "error")}`;
  notify("warning", about(doc, title), [...errors.map(({ message }) => message), "See Problems for the repairs."]);
}

/** Rejects if it fails. */
function save(doc: Doc, request: string, saving: Saving, force = false): Promise<unknown> {
  async function work(now: Doc, options: CallOptions) {
    await requireUnchanged(now);
    try {
      await saving(now, { ...options, force });
    } catch (error) {
      if (!hasCode(error, "NEW_ERRORS")) throw error;
      const lines = (error.details as { problems: { message: string }[] }).problems.map(({ message }) => message);
      const anyway = () => reported(doc, TITLE, save(doc, request, saving, true));
      const title = `The edits have added ${counted(lines.length, "error")}`;
      return openDialog(doc, <Question title={title} lines={lines} action="Download anyway" onAgree={anyway} />);
    }
    await warnOfErrors(now, options);
  }
  return inTurn(doc, TITLE, work, `download ${request} ${force}`);
}

/** What is typed and not yet applied belongs in the download too. */
async function saveWithTypedText(doc: Doc, request: string, saving: Saving): Promise<unknown> {
  const refused = await applyTypedText();
  if (refused.length === 0) return reported(doc, TITLE, save(doc, request, saving));
  const lines = refused.map(
    (label) => `What you typed in “${label}” is not applied. Correct it, or press Escape in it.`,
  );
  notify("warning", "Nothing was downloaded", lines);
}

/** The browser tells a page nothing of a download that fails, so every byte is read before it starts. */
async function deliver(doc: Doc, files: File[], isWhole: boolean, options: CallOptions): Promise<void> {
  const graph = files[0] as File;
  try {
    const checksum = await checksumOf(graph, options);
    if (files.length === 1) download(graph, graph.name);
    else download(await zip(files, options), `${stemOf(graph.name)}.zip`);
    const downloads = [...doc.downloads, { checksum, edits: textsOf(allEdits(doc)) }];
    updateDoc(doc, { downloads, ...(isWhole && { savedAs: stringifyJson(doc.recipe) }) });
    void keepEdits(latest(doc));
  } catch (error) {
    if (!options.signal?.aborted) updateDoc(doc, { sourceChanged: true });
    throw sourceChanged(doc.name, error);
  }
}

/** Several files come as a zip. */
export const downloadModel = (doc: Doc, form?: SaveOptions["form"]) =>
  saveWithTypedText(doc, String(form), async (now, options) =>
    deliver(now, await now.model.toFiles({ ...options, form, name: `${stemFor(now)}.onnx` }), true, options),
  );

/** For a form, which shows why it fails. */
export const downloadSpread = (doc: Doc, name: string, maxDataSize: string, onDone: (files: File[]) => void) =>
  save(doc, `${name} ${maxDataSize}`, async (now, options) => {
    const files = await now.model.toFiles({ ...options, name, maxDataSize });
    await deliver(now, files, true, options);
    onDone(files);
  });

/** It refers to the data files that the model came with; if there were none, to one that is not written. */
export const downloadGraph = (doc: Doc) =>
  saveWithTypedText(doc, "graph", async (now, options) => {
    const keepsData = now.model.dataFiles.length > 0;
    const form = keepsData ? "keep" : "external";
    const files = await now.model.toFiles({ ...options, form, name: `${stemFor(now)}-graph.onnx`, graphOnly: true });
    await deliver(now, files, keepsData && now.source.origin !== "made", options);
  });

export const downloadText = (doc: Doc, format: "json" | "onnxtxt" | "txtpb") =>
  saveWithTypedText(doc, format, async (now, options) => {
    const onWarning = (text: string) => notify("warning", TITLE, [text]);
    download(await exportText(now.model, { format, ...options, onWarning }), `${stemFor(now)}.${format}`);
  });

/** With `asShown`, groups are open and closed as on the screen; otherwise every node is drawn. */
export function downloadPicture(doc: Doc, format: "svg" | "png", asShown: boolean) {
  const view = doc.picture?.view;
  const args = { ...shownScope(doc), ...(asShown && { grouped: view?.grouped, open: view?.open }) };
  return attemptInTurn(doc, "Drawing", async (now, options) => {
    const svg = await gather(now.model, "drawSvg", args, options);
    download(format === "png" ? await svgToPng(svg) : svg, `${stemOf(doc.name)}.${format}`);
  });
}

export const downloadConstant = (doc: Doc, value: ViewValue) =>
  attemptInTurn(doc, TITLE, async (now, options) => {
    await requireUnchanged(now);
    const args = { name: value.name, format: "npy", ...scopeOf(value) };
    download(await gather(now.model, "exportConstant", args, options), `${value.name.replace(/[^\w.-]+/g, "_")}.npy`);
  });
