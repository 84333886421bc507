// Making a document of a model's files, whether the user or the server gives them.
import type { CallOptions } from "onnxsmith";
import { fromTensorFlow } from "onnxsmith/tensorflow";
import { stemOf } from "../format.js";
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
