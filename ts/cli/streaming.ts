// Output files that are not models.
import { statSync } from "node:fs";
import type { Model } from "../index.js";
import { writeAtomically, writeTogether } from "../platform/node/writing.js";
import { printWarnings, showProgress } from "./output.js";
import { interruptibly, reportWritten } from "./saving.js";

/** Writes all of them or none. */
export async function writeFiles(files: readonly { path: string; bytes: Uint8Array }[]): Promise<void> {
  await interruptibly(() =>
    writeTogether(async (batch) => {
      for (const { path, bytes } of files) await batch.replace(path, (write) => write(bytes));
    }),
  );
  reportWritten(files.map(({ path, bytes }) => ({ path, size: bytes.length })));
}

/** Writes what a query streams to `path`, whole or not at all. Ctrl-C ends it and removes what it had written. */
export async function streamToFile(model: Model, query: string, args: object, path: string): Promise<void> {
  await interruptibly((signal) =>
    writeAtomically(path, async (write) => {
      printWarnings((await model.produce(query, args, { write, signal, onProgress: showProgress })).warnings);
    }),
  );
  reportWritten([{ path, size: statSync(path).size }]);
}
