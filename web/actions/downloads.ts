import { exportText, stringifyJson, type CallOptions, type Model, type SaveOptions, type ViewValue } from "onnxsmith";
import { download } from "../files/download.js";
import { zip } from "../files/zip.js";
import { svgToPng } from "../files/png.js";
import { stemOf } from "../format.js";
import { notify } from "../state/notices.js";
import { activeDoc, updateDoc } from "../state/store.js";
import { attempt } from "../state/tasks.js";
import { scopeOf, shownScope } from "./graph-edits.js";

/** Runs a query, and gathers what it writes. */
export async function gather(model: Model, query: string, args: object, options: CallOptions) {
  const pieces: Blob[] = [];
  const result = await model.query(query, args, { ...options, write: (bytes) => void pieces.push(new Blob([bytes])) });
  return { result, written: new Blob(pieces) };
}

/** Several files come as a zip. */
export function downloadModel(form?: SaveOptions["form"]) {
  const doc = activeDoc();
  const stem = stemOf(doc.name);
  return attempt("Downloading", async (options) => {
    const files = await doc.model.toFiles({ ...options, form, name: `${stem}.onnx` });
    if (files.length === 1 && files[0]) download(files[0], files[0].name);
    else download(await zip(files, options), `${stem}.zip`);
    updateDoc(doc, { savedAs: stringifyJson(doc.recipe) });
  });
}

export function downloadText(format: "json" | "onnxtxt" | "txtpb") {
  const { model, name } = activeDoc();
  const onWarning = (text: string) => notify("warning", "Downloading", [text]);
  return attempt("Downloading", async (options) =>
    download(await exportText(model, { format, ...options, onWarning }), `${stemOf(name)}.${format}`),
  );
}

export function downloadPicture(format: "svg" | "png") {
  const { model, name } = activeDoc();
  return attempt("Drawing", async (options) => {
    const { written } = await gather(model, "drawSvg", shownScope(), options);
    download(format === "png" ? await svgToPng(written) : written, `${stemOf(name)}.${format}`);
  });
}

export const downloadConstant = (value: ViewValue) =>
  attempt("Downloading", async (options) => {
    const args = { name: value.name, format: "npy", ...scopeOf(value) };
    const { written } = await gather(activeDoc().model, "exportConstant", args, options);
    download(written, `${value.name.replace(/[^\w.-]+/g, "_")}.npy`);
  });
