// Lies inside the page's head, so that the worker, the core and a served model load beside the page's script.
import type { HeadStart } from "onnxsmith";
import { fetchFile } from "./files/fetch.js";
import type { SourceFile } from "./files/source.js";

/** A file of up to this size comes sooner whole than by ranges. */
const LARGEST_FETCHED_BYTES = 16 << 20;

export interface Served {
  name: string;
  files: Promise<SourceFile[]>;
  cancel: () => void;
}

declare global {
  var headStart: HeadStart & { served?: Served };
}

/** `onnxsmith edit MODEL` lists the model and its data files above this script. */
function fetchServed(): Served | undefined {
  const tags = document.querySelectorAll<HTMLMetaElement>("meta[name=served-file]");
  const remotes = [...tags].map(({ content, dataset }) => ({
    name: decodeURIComponent(content),
    url: new URL(dataset.url ?? "", location.href).href,
    size: Number(dataset.size),
    lastModified: Number(dataset.modified),
  }));
  if (!remotes[0]) return undefined;
  const fetching = new AbortController();
  const isSmall = (bytes: number) => bytes <= LARGEST_FETCHED_BYTES;
  const allAreSmall = isSmall(remotes.reduce((sum, { size }) => sum + size, 0));
  const files = Promise.all(
    remotes.map(async (remote, index) =>
      allAreSmall || (index === 0 && isSmall(remote.size)) ? fetchFile(remote.url, remote, fetching.signal) : remote,
    ),
  );
  // The page reports a failure, once it runs.
  files.catch(() => undefined);
  return { name: remotes[0].name, files, cancel: () => fetching.abort() };
}

const assets = document.currentScript?.dataset.assets;
// What fails here the package tries again, and reports.
const core = WebAssembly.compileStreaming(fetch(`${assets}core.wasm`)).catch(() => undefined);
const worker = new Worker(`${assets}browser-worker.js`, { type: "module" });
worker.onerror = () => (headStart.worker = undefined);
globalThis.headStart = { core, worker, served: fetchServed() };
