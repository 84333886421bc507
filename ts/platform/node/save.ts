// Saves a model and its data file. The model is renamed into place last, so a kill leaves a matching pair.
import { fstatSync, lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { contentOf, copiedSource } from "../../core/plan.js";
import type { Plan, Turn } from "../../core/protocol.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { SavedFile, SaveOptions } from "../../types.js";
import type { BatchedSaveOptions, FileBatch, Fill } from "../platform.js";
import { fileError, isSameFile, openFile, piecesOf, release, statOf } from "./files.js";
import { pacer } from "./pacing.js";
import { isTaken, writeTogether } from "./writing.js";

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
  const there = statOf(join(dirname(path), file.name));
  if (source?.kind === "file" && isSameFile(there, fstatSync(source.descriptor, { bigint: true }))) {
    // Reading tells whether it has changed.
    piecesOf(source, 0, Math.min(source.size, 1)).next();
    return;
  }
  throw new OnnxsmithError(
    "BAD_ARGUMENT",
    `Cannot keep the data file ${quoted(file.name)}: it is not beside ${quoted(path)}. Save into its folder, or write new data.`,
  );
}

function fillFrom(turn: Turn, plan: Plan, file: PlannedFile): Fill {
  return async (write) => {
    const pace = pacer("Writing", file.size, turn.options);
    for await (const part of contentOf(turn, plan, file)) {
      for (const piece of part instanceof Uint8Array ? [part] : piecesOf(part.source, part.offset, part.length)) {
        write(piece);
        await pace(piece.length);
      }
    }
  };
}

async function saveFiles(
  batch: FileBatch,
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
  const written = data.filter(({ existing }) => !existing);
  for (const file of written) await batch.create(beside(file.name), path, fillFrom(turn, plan, file));
  await batch.replace(path, fillFrom(turn, plan, model));
  const stillUsed = new Set([...data.map(({ name }) => name), ...missing].map((name) => normalize(name)));
  for (const name of replaced) if (!stillUsed.has(name)) batch.removeAfterwards(beside(name));
  return [{ path, size: model.size }, ...written.map(({ name, size }) => ({ path: beside(name), size }))];
}

export async function save(
  turn: Turn,
  path: string,
  options: BatchedSaveOptions,
  missing: readonly string[],
): Promise<SavedFile[]> {
  const write = (batch: FileBatch): Promise<SavedFile[]> => saveFiles(batch, turn, path, options, missing);
  try {
    return await (options.batch ? write(options.batch) : writeTogether(write));
  } catch (error) {
    throw fileError("write", path, error);
  }
}
