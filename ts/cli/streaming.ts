import { statSync } from "node:fs";
import { quoted } from "../errors.js";
import type { Model } from "../index.js";
import { writeAtomically } from "../platform/node/writing.js";
import type { SavedFile } from "../types.js";
import { printMessage, printWarnings, showProgress } from "./output.js";
import { interruptibly } from "./saving.js";

export function reportWritten(path: string): SavedFile {
  const { size } = statSync(path);
  printMessage(`Wrote output file ${quoted(path)} of size ${size}`);
  return { path, size };
}

/** Writes what a query streams to `path`, whole or not at all. Ctrl-C ends it and removes what it had written. */
export async function streamToFile(model: Model, query: string, args: object, path: string): Promise<SavedFile> {
  await interruptibly((signal) =>
    writeAtomically(path, async (write) => {
      printWarnings((await model.produce(query, args, { write, signal, onProgress: showProgress })).warnings);
    }),
  );
  return reportWritten(path);
}
