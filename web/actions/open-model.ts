// Making a document of a model's files, whether the user or the server gives them.
import type { CallOptions } from "onnxsmith";
import { fetchFile } from "../files/fetch.js";
import type { Source, SourceFile } from "../files/source.js";
import type { Served } from "../head-start.js";
import { getState, setState, type Doc } from "../state/store.js";
import { attempt, type Work } from "../state/tasks.js";
import { addDoc, present } from "./documents.js";
import { openSource } from "./reopen.js";

const openDoc = async (source: Source, options: CallOptions) => addDoc(await openSource(source, options), source);

/** A model that is opened for a tool's panel stays in the background. */
async function show(title: string, open: Work<Doc>): Promise<Doc | undefined> {
  const doc = await attempt(undefined, title, open);
  const { docs, panel } = getState();
  if (docs.length === 1 || !["merge", "verify", "compare"].includes(panel)) present(doc);
  return doc;
}

export const openFromFiles = (files: Pick<Source, "file" | "dataFiles">) =>
  show(`Opening ${files.file.name}`, (options) => openDoc({ ...files, origin: "disk" }, options));

export const openExample = () =>
  show("Opening the example", async (options) => {
    const address = new URL("./example.onnx", import.meta.url);
    const file = await fetchFile(address, { name: "example.onnx", lastModified: 0 }, options.signal);
    return openDoc({ file, dataFiles: [], origin: "server" }, options);
  });

export async function openServedModel({ name, files, cancel }: Served): Promise<void> {
  setState({ starting: true });
  await show(`Opening ${name}`, async (options) => {
    options.signal?.addEventListener("abort", cancel);
    const [file, ...dataFiles] = await files;
    return openDoc({ file: file as SourceFile, dataFiles, origin: "server" }, options);
  });
  setState({ starting: false });
}
