// Making a document of a model's files, whether the user or the server gives them.
import type { CallOptions } from "onnxsmith";
import { fromTensorFlow } from "onnxsmith/tensorflow";
import { fetchFile } from "../files/fetch.js";
import { stemOf } from "../format.js";
import type { Served } from "../head-start.js";
import { inform } from "../state/notices.js";
import { getState, setState, type Doc, type Source } from "../state/store.js";
import { attempt } from "../state/tasks.js";
import { adopt } from "./compose.js";
import { activate, addDoc } from "./documents.js";
import { openSource } from "./reopen.js";

/** ONNX models begin with their IR version, a number in field 1; a TensorFlow graph has a node there. */
async function isTensorFlow(file: File): Promise<boolean> {
  if (file.name === "saved_model.pb") return true;
  return /\.pb$/i.test(file.name) && !(await file.slice(0, 1).text()).startsWith("\x08");
}

async function openDoc(source: Source, options: CallOptions): Promise<number> {
  if (!(await isTensorFlow(source.file))) return addDoc(await openSource(source, options), source, true);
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

export const openFromFiles = (source: Source) =>
  show(`Opening ${source.file.name}`, (options) => openDoc(source, options));

export const openExample = () =>
  show("Opening the example", async (options) => {
    const file = await fetchFile(new URL("./example.onnx", import.meta.url), "example.onnx", options.signal);
    return openDoc({ file, dataFiles: [] }, options);
  });

export async function openServedModel({ name, files, cancel }: Served): Promise<void> {
  setState({ starting: true });
  await show(`Opening ${name}`, async (options) => {
    options.signal?.addEventListener("abort", cancel);
    const [file, ...dataFiles] = await files;
    return openDoc({ file: file as File, dataFiles }, options);
  });
  setState({ starting: false });
}
