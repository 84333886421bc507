// The files that this process reads, so that nothing is written over them.
import { realpathSync } from "node:fs";
import type { ModelFiles, Source } from "../../core/source.js";
import { type FileSource, identityOf, isHeld, openFile, statOf } from "./files.js";

export type Input =
  | { role: "model" | "other" }
  /** `ownerPath` is the real path of the model, if it is a file. */
  | { role: "data"; ownerName: string; ownerPath: string | undefined };

/** By identity. */
const inputs = new Map<string, Map<FileSource, Input>>();
let remembers = false;

/** For a command: a file counts as an input until the process ends, and not only while its model is open. */
export function rememberInputs(): void {
  remembers = true;
}

function forgetClosed(): void {
  if (remembers) return;
  for (const [identity, readings] of inputs) {
    for (const source of readings.keys()) if (!isHeld(source)) readings.delete(source);
    if (readings.size === 0) inputs.delete(identity);
  }
}

/** Nothing if it cannot be reached. */
export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}

function note(source: Source, input: Input): void {
  if (source.kind !== "file") return;
  inputs.set(source.identity, (inputs.get(source.identity) ?? new Map<FileSource, Input>()).set(source, input));
}

/** Opens a file that the user named. `noteModel` may say more of it later. A TensorFlow graph is a model too. */
export function openInput(path: string): Source {
  forgetClosed();
  const source = openFile(path);
  note(source, { role: /\.pb$/i.test(path) ? "model" : "other" });
  return source;
}

export function noteModel({ name, source, data }: ModelFiles): void {
  note(source, { role: "model" });
  const ownerPath = source.kind === "file" && data.length > 0 ? realPathOf(source.path) : undefined;
  for (const file of data) if ("source" in file) note(file.source, { role: "data", ownerName: name, ownerPath });
}

/** What the file at `path` is being read as, by whichever name or link. */
export function inputsAt(path: string): Input[] {
  const stats = statOf(path);
  if (!stats) return [];
  forgetClosed();
  return [...(inputs.get(identityOf(stats))?.values() ?? [])];
}
