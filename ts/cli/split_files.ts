// The folder that a split writes, and that merge and verify read.
import { readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { OnnxsmithError, quoted } from "../errors.js";
import { runUtility, type SplitParts, stringifyJson } from "../index.js";
import { isSameFile, statOf } from "../platform/node/files.js";
import { writeTogether } from "../platform/node/writing.js";
import type { BatchedSaveOptions } from "../platform/platform.js";
import type { SavedFile } from "../types.js";
import { printMessage, printWarnings } from "./output.js";
import { readTextFile } from "./reading.js";
import { interruptibly, reportWritten, requireSavable, type SaveFlags, saveOptionsOf } from "./saving.js";

const manifestName = "split.json";
const mostManifestBytes = 64 << 20;

/** A model may be JSON too, so another name than split.json needs the format's mark. */
function isManifest(path: string): boolean {
  if (basename(path) === manifestName) return true;
  const size = Number(statOf(path)?.size ?? Infinity);
  return (
    /\.json$/i.test(path) && size < mostManifestBytes && /"format"\s*:\s*"onnxsmith-split"/.test(readTextFile(path))
  );
}

/** A split.json, or its folder, stands for its parts in running order. `manifest` is its text, if nothing else is given. */
export async function partPaths(given: readonly string[]): Promise<{ paths: string[]; manifest?: string | undefined }> {
  const paths: string[] = [];
  let manifest: string | undefined;
  for (const item of given) {
    const path = statOf(item)?.isDirectory() ? join(item, manifestName) : item;
    manifest = isManifest(path) ? readTextFile(path) : undefined;
    const listed =
      manifest === undefined ? undefined : await runUtility<{ files: string[] }>("partFiles", { manifest });
    paths.push(...(listed?.result.files.map((file) => join(dirname(path), file)) ?? [path]));
  }
  return { paths, manifest: given.length === 1 ? manifest : undefined };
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
    if (sources.some((source) => isSameFile(statOf(source), there))) {
      throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} is an input of this split. Give another folder.`);
    }
  }
}

function warnOfLeftovers(folder: string, names: string[]): void {
  const left = readdirSync(folder).filter((name) => /^part-\d+\.onnx$/.test(name) && !names.includes(name));
  printWarnings(left.sort().map((name) => `${quoted(join(folder, name))} is not a part of this split.`));
}

/** `sources` are the files that the split read. A failure leaves the folder as it was. */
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
    for (const model of models) await requireSavable(model, flags);
    printMessage(`Dry run: nothing was written to ${quoted(folder)}`);
    return [];
  }
  const manifestPath = join(folder, manifestName);
  const manifest = new TextEncoder().encode(`${stringifyJson(parts.manifest, 2)}\n`);
  const files: SavedFile[] = [];
  await interruptibly((signal) =>
    writeTogether(async (batch) => {
      const options: BatchedSaveOptions = { ...saveOptionsOf(flags), signal, batch };
      for (const model of models) files.push(...(await model.save(join(folder, model.name), options)));
      await batch.replace(manifestPath, (write) => write(manifest));
      // A kill between the renames must not leave an old split.json over a mix of old and new parts.
      rmSync(manifestPath, { force: true });
    }),
  );
  reportWritten(files);
  printMessage(`Wrote ${quoted(manifestPath)}`);
  warnOfLeftovers(folder, names);
  return [...files, { path: manifestPath, size: manifest.length }];
}
