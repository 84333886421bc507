// Lies inside the page's head, so that the worker, the core and a served model load beside the page's script.
import type { HeadStart } from "onnxsmith";
import { fetchFile } from "./files/fetch.js";

export interface Served {
  name: string;
  files: Promise<File[]>;
  cancel: () => void;
}

declare global {
  var headStart: HeadStart & { served?: Served };
}

/** `onnxsmith edit MODEL` lists the names of the model and its data files above this script. */
function fetchServed(): Served | undefined {
  const tags = document.querySelectorAll<HTMLMetaElement>("meta[name=served-file]");
  const names = [...tags].map(({ content }) => decodeURIComponent(content));
  if (names[0] === undefined) return undefined;
  const fetching = new AbortController();
  const files = Promise.all(names.map((name, index) => fetchFile(`./served/${index}`, name, fetching.signal)));
  // The page reports a failure, once it runs.
  files.catch(() => undefined);
  return { name: names[0], files, cancel: () => fetching.abort() };
}

const assets = document.currentScript?.dataset.assets;
// What fails here the package tries again, and reports.
const core = WebAssembly.compileStreaming(fetch(`${assets}core.wasm`)).catch(() => undefined);
const worker = new Worker(`${assets}browser-worker.js`, { type: "module" });
worker.onerror = () => (headStart.worker = undefined);
globalThis.headStart = { core, worker, served: fetchServed() };
