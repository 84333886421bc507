// Saves a model and its data file. The model is renamed into place last, so a kill leaves a matching pair.
import { fstatSync, lstatSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { contentOf, copiedSource } from "../../core/plan.js";
import type { Plan } from "../../core/protocol.js";
import type { Turn } from "../../core/session.js";
import { OnnxsmithError, quoted, throwIfCancelled } from "../../errors.js";
import type { SavedFile, SaveOptions } from "../../types.js";
import { fileError, openFile, piecesOf, release } from "./files.js";
import { isTaken, type Write, writeAtomically, writeNewFile } from "./writing.js";

type PlannedFile = Plan["files"][number];

function isNamedAfter(modelPath: string, name: string): boolean {
  const stem = basename(modelPath);
  return name.startsWith(stem) && /^(\.\d+)?\.data$/.test(name.slice(stem.length));
}

function unusedDataName(path: string, missing: readonly string[]): string {
  for (let number = 0; ; number++) {
    const name = `${basename(path)}${number > 0 ? `.${number}` : ""}.data`;
    if (!isTaken(join(dirname(path), name)) && !missing.includes(name)) return name;
  }
}

/** The data files that are named after the model now at `path` and used by it. Any other may be a sibling model's. */
async function ownDataFiles(turn: Turn, path: string): Promise<string[]> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return [];
  if (!readdirSync(dirname(path)).some((name) => isNamedAfter(path, name))) return [];
  const source = openFile(path);
  try {
    const locations = await turn.send("dataFilesOf", { source: turn.lend(source) });
    return locations.map((location) => normalize(location)).filter((name) => isNamedAfter(path, name));
  } catch (error) {
    if (error instanceof OnnxsmithError && error.code === "BAD_MODEL") return [];
    throw error;
  } finally {
    release(source);
  }
}

function requireKeptFile(turn: Turn, file: PlannedFile, path: string): void {
  const source = copiedSource(turn, file);
  const there = statSync(join(dirname(path), file.name), { throwIfNoEntry: false });
  const opened = source?.kind === "file" ? fstatSync(source.descriptor) : undefined;
  if (there && opened?.ino === there.ino && opened.dev === there.dev) {
    // Reading tells whether it has changed.
    if (source) piecesOf(source, 0, Math.min(source.size, 1)).next();
    return;
  }
  throw new OnnxsmithError(
    "BAD_ARGUMENT",
    `Cannot keep the data file ${quoted(file.name)}: it is not beside ${quoted(path)}. Save into its folder, or write new data.`,
  );
}

async function copyContent(turn: Turn, plan: Plan, file: PlannedFile, write: Write): Promise<void> {
  const { signal, onProgress } = turn.options;
  let done = 0;
  let nextPause = 0;
  for await (const part of contentOf(turn, plan, file)) {
    for (const piece of part instanceof Uint8Array ? [part] : piecesOf(part.source, part.offset, part.length)) {
      write(piece);
      done += piece.length;
      if (done < nextPause) continue;
      nextPause = done + (32 << 20);
      onProgress?.({ activity: "Writing", done, total: file.size });
      await breathe();
      throwIfCancelled(signal);
    }
  }
}

async function saveFiles(
  turn: Turn,
  path: string,
  options: SaveOptions,
  missing: readonly string[],
): Promise<SavedFile[]> {
  const replaced = await ownDataFiles(turn, path);
  const plan = await turn.send("plan", {
    form: options.form ?? "auto",
    dataName: options.dataFile ?? unusedDataName(path, missing),
  });
  const [model, ...data] = plan.files as [PlannedFile, ...PlannedFile[]];
  const beside = (name: string): string => join(dirname(path), name);
  for (const file of data) {
    if (file.existing) requireKeptFile(turn, file, path);
    if (beside(file.name) === normalize(path))
      throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} cannot be both the model and its data file.`);
    if (!file.existing && isTaken(beside(file.name))) {
      throw new OnnxsmithError(
        "NAME_TAKEN",
        `${quoted(beside(file.name))} exists, and another model may use it. Remove it, or name another data file.`,
      );
    }
  }
  const written: SavedFile[] = [];
  try {
    for (const file of data.filter(({ existing }) => !existing)) {
      await writeNewFile(beside(file.name), { durable: isTaken(path) }, (write) =>
        copyContent(turn, plan, file, write),
      );
      written.push({ path: beside(file.name), size: file.size });
    }
    await writeAtomically(path, (write) => copyContent(turn, plan, model, write));
  } catch (error) {
    for (const file of written) rmSync(file.path, { force: true });
    throw error;
  }
  const stillUsed = new Set([...data.map(({ name }) => name), ...missing].map((name) => normalize(name)));
  for (const name of replaced) if (!stillUsed.has(name)) rmSync(beside(name), { force: true });
  return [{ path, size: model.size }, ...written];
}

export async function save(
  turn: Turn,
  path: string,
  options: SaveOptions,
  missing: readonly string[],
): Promise<SavedFile[]> {
  try {
    return await saveFiles(turn, path, options, missing);
  } catch (error) {
    throw fileError("write", path, error);
  }
}
