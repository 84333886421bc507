// Exporting the precisions that transformers.js loads.
import { exportVariants, type CallOptions, type Model, type Variant, type VariantName } from "onnxsmith";
import { download } from "../../files/download.js";
import { zip } from "../../files/zip.js";
import { stemOf } from "../../format.js";
import { DocState } from "../../state/doc-state.js";
import { latest, type Doc } from "../../state/store.js";
import { hasCode, requireUnchanged } from "../../state/tasks.js";
import { attemptInTurn } from "../../state/turns.js";
import { chosenInputs, samplesOf } from "../run/inputs.js";

/** The name and the size are text as it was typed. */
export const chosenExport = new DocState({
  variants: ["fp32", "fp16", "q8", "q4", "q4f16"] as VariantName[],
  name: "",
  maxDataSize: "",
  measure: true,
  int8Products: false,
});

export type Exported = Omit<Variant, "model"> & { size: number; dataFileCount: number };

/** `revision` is the model's when they were made. */
export const lastExport = new DocState<{ busy?: boolean; revision?: number; onSamples?: boolean; rows: Exported[] }>({
  rows: [],
});

/** transformers.js takes one file, or data files under the names that spread data has. */
function filesOf(model: Model, name: string, maxDataSize: string, options: CallOptions): Promise<File[]> {
  if (maxDataSize !== "") return model.toFiles({ ...options, name, maxDataSize });
  return model.toFiles({ ...options, name, form: "single" }).catch((error: unknown) => {
    if (!hasCode(error, "LIMIT")) throw error;
    return filesOf(model, name, "2GB", options);
  });
}

async function downloadVariants(doc: Doc, options: CallOptions): Promise<true> {
  const { variants, name: typed, maxDataSize, measure, int8Products } = chosenExport.of(doc);
  const name = typed.trim().replace(/\.onnx$/i, "") || stemOf(doc.name);
  const sampling = samplesOf(chosenInputs.of(doc));
  await requireUnchanged(doc);
  lastExport.update(doc, { revision: doc.revision, onSamples: sampling.samples !== undefined });
  const files: File[] = [];
  for await (const { model, ...facts } of exportVariants(doc.model, {
    variants,
    name,
    measure,
    int8Products,
    ...sampling,
    ...options,
  })) {
    const own = await filesOf(model, facts.fileName, maxDataSize.trim(), options);
    const row = { ...facts, size: own.reduce((sum, { size }) => sum + size, 0), dataFileCount: own.length - 1 };
    files.push(...own);
    lastExport.update(doc, { rows: [...lastExport.of(latest(doc)).rows, row] });
  }
  download(await zip(files, options), `${name}-variants.zip`);
  return true;
}

/** Rows appear as the variants are made. All are downloaded, or none. */
export async function exportDoc(doc: Doc): Promise<void> {
  if (lastExport.of(latest(doc)).busy) return;
  lastExport.set(doc, { busy: true, rows: [] });
  const isDone = await attemptInTurn(doc, "Exporting the variants", downloadVariants);
  lastExport.update(doc, { busy: false, ...(!isDone && { rows: [] }) });
}
