// The folder that a split writes, and that merge and verify read.
import { readdirSync, rmdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { OnnxsmithError, quoted } from "../errors.js";
import { parseSplitManifest, type SplitManifest, type SplitParts, stringifyJson } from "../index.js";
import { isTaken, writeAtomically } from "../platform/node/writing.js";
import type { SavedFile } from "../types.js";
import { printMessage, printWarnings } from "./output.js";
import { readTextFile } from "./reading.js";
import { type SaveFlags, saveModel } from "./saving.js";

const manifestName = "split.json";
const mostManifestBytes = 64 << 20;

function statOf(path: string): ReturnType<typeof statSync> {
  try {
    return statSync(path);
  } catch {
    return undefined; // Whoever opens the path reports why.
  }
}

/** A model may be JSON too, so another name than split.json needs the format's mark. */
function isManifest(path: string): boolean {
  if (basename(path) === manifestName) return true;
  const size = Number(statOf(path)?.size ?? Infinity);
  return (
    /\.json$/i.test(path) && size < mostManifestBytes && /"format"\s*:\s*"onnxsmith-split"/.test(readTextFile(path))
  );
}

/** A split.json, or its folder, stands for its parts in running order. `manifest` is set if nothing else is given. */
export function partPaths(given: readonly string[]): { paths: string[]; manifest?: SplitManifest } {
  const chains = given.map((item) => {
    const path = statOf(item)?.isDirectory() ? join(item, manifestName) : item;
    if (!isManifest(path)) return { paths: [path] };
    const manifest = parseSplitManifest(readTextFile(path));
    return { paths: manifest.parts.map(({ file }) => join(dirname(path), file)), manifest };
  });
  return chains.length === 1 && chains[0] ? chains[0] : { paths: chains.flatMap(({ paths }) => paths) };
}

/** Finds what would stop the writing before any of it is done. */
function requireRoom(folder: string, names: string[], sources: string[]): void {
  if (statOf(folder)?.isDirectory() === false) {
    throw new OnnxsmithError("IO", `${quoted(folder)} is a file. Give a folder for the parts.`);
  }
  for (const path of names.map((name) => join(folder, name))) {
    const there = statOf(path);
    if (!there) continue;
    if (!there.isFile()) throw new OnnxsmithError("IO", `Cannot write ${quoted(path)}: it is not a regular file.`);
    if (sources.map(statOf).some((source) => source?.ino === there.ino && source.dev === there.dev)) {
      throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} is an input of this split. Give another folder.`);
    }
  }
}

function warnOfLeftovers(folder: string, names: string[]): void {
  const left = readdirSync(folder).filter((name) => /^part-\d+\.onnx$/.test(name) && !names.includes(name));
  printWarnings(left.sort().map((name) => `${quoted(join(folder, name))} is not a part of this split.`));
}

/**
 * `sources` are the files that the split read. A failure removes the new files, and split.json comes last, so that it
 * never describes a mix of old and new parts.
 */
export async function saveParts(
  parts: SplitParts,
  folder: string,
  sources: string[],
  flags: SaveFlags,
): Promise<SavedFile[]> {
  const models = [...parts, ...parts.otherParts];
  const names = [...models.map(({ name }) => name), manifestName];
  requireRoom(folder, names, sources);
  if (flags.dryRun) {
    printMessage(`Dry run: nothing was written to ${quoted(folder)}`);
    return [];
  }
  const folderIsNew = !isTaken(folder);
  const existing = new Set(names.map((name) => join(folder, name)).filter(isTaken));
  const manifestPath = join(folder, manifestName);
  const files: SavedFile[] = [];
  const created: SavedFile[] = [];
  try {
    for (const model of models) {
      const path = join(folder, model.name);
      const saved = await saveModel(model, path, flags);
      files.push(...saved);
      if (existing.has(path)) rmSync(manifestPath, { force: true });
      else created.push(...saved);
    }
    const bytes = new TextEncoder().encode(`${stringifyJson(parts.manifest, 2)}\n`);
    await writeAtomically(manifestPath, (write) => Promise.resolve(write(bytes)));
    files.push({ path: manifestPath, size: bytes.length });
  } catch (error) {
    for (const { path } of created) rmSync(path, { force: true });
    if (folderIsNew && isTaken(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
    throw error;
  }
  printMessage(`Wrote ${quoted(manifestPath)}`);
  warnOfLeftovers(folder, names);
  return files;
}
