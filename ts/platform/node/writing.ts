// Writing files so that a failure or a kill leaves what was there.
import {
  closeSync,
  existsSync,
  fchmodSync,
  fsyncSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { FileBatch, Fill, Move, Written } from "../platform.js";
import { fileError, identityOf, removeOnceUnread, requireRegularFile, stampOf, statOf } from "./files.js";
import { requireReplaceable } from "./outputs.js";

export function writeAll(descriptor: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;)
    done += writeSync(descriptor, bytes, done, Math.min(bytes.length - done, 1 << 30));
}

/** A link that leads nowhere takes its name too. */
export function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

export function temporaryName(): string {
  return `.onnxsmith-${process.pid}-${Math.random().toString(36).slice(2)}.tmp`;
}

/** Another save may have given the name to a file of its own since `stamp` was taken. */
function removeUnlessChanged(path: string, stamp: string | undefined): void {
  const stats = statOf(path);
  if (!stats) return;
  removeOnceUnread(identityOf(stats), () => {
    if (stampOf(path) === stamp) rmSync(path, { force: true });
  });
}

/** A second name for each data file, then the model that uses those: at every moment the model finds its data. */
function moveDataFiles(moves: Move[], written: string, model: string): boolean {
  const linked: string[] = [];
  try {
    for (const { from, to } of moves) {
      linkSync(from, to);
      linked.push(to);
    }
    renameSync(written, model);
  } catch {
    // The model is saved all the same, under the names that it has.
    for (const path of [...linked, written]) rmSync(path, { force: true });
    return false;
  }
  for (const { from } of moves) rmSync(from, { force: true });
  return true;
}

class Batch implements FileBatch {
  /** Written and not yet in effect. One with no `target` has its final name, and serves the next that has one. */
  readonly #pending: { path: string; target?: string }[] = [];
  readonly #afterwards: (() => void)[] = [];
  /** Everything that is removed if the batch fails. */
  readonly #unfinished = new Set<string>();
  readonly #newFolders: string[] = [];

  async replace(target: string, fill: Fill, written: Written = "other"): Promise<void> {
    if (this.#pending.some((file) => resolve(file.target ?? file.path) === resolve(target)))
      throw new OnnxsmithError("BAD_ARGUMENT", `Two outputs would be written to ${quoted(target)}.`);
    await requireReplaceable(target, written);
    const path = join(dirname(target), temporaryName());
    await this.#write(path, target, fill, target);
    this.#pending.push({ path, target });
  }

  async create(path: string, owner: string, fill: Fill): Promise<void> {
    await this.#write(path, owner, fill, path);
    this.#pending.push({ path });
  }

  removeAfterwards(path: string): void {
    const stamp = stampOf(path);
    this.#afterwards.push(() => removeUnlessChanged(path, stamp));
  }

  async moveAfterwards(moves: Move[], model: string, fill: Fill, done: (moved: boolean) => void): Promise<void> {
    const path = join(dirname(model), temporaryName());
    await this.#write(path, model, fill, model);
    this.#afterwards.push(() => done(moveDataFiles(moves, path, model)));
  }

  commit(): void {
    const served: string[] = [];
    for (const { path, target } of this.#pending) {
      served.push(path);
      if (target === undefined) continue;
      try {
        renameSync(path, target);
      } catch (error) {
        throw fileError("write", target, error);
      }
      for (const finished of served.splice(0)) this.#unfinished.delete(finished);
    }
    for (const step of this.#afterwards) step();
  }

  discard(): void {
    for (const path of this.#unfinished) rmSync(path, { force: true });
    for (const folder of this.#newFolders.sort().reverse()) {
      if (readdirSync(folder).length === 0) rmdirSync(folder);
    }
  }

  #makeFolder(path: string): void {
    const missing: string[] = [];
    for (let folder = resolve(path); !existsSync(folder) && folder !== dirname(folder); folder = dirname(folder))
      missing.push(folder);
    mkdirSync(path, { recursive: true });
    this.#newFolders.push(...missing);
  }

  /** The file gets the permissions of the one that is now at `owner`. */
  async #write(path: string, owner: string, fill: Fill, shownAs: string): Promise<void> {
    let descriptor: number | undefined;
    try {
      const old = statSync(owner, { throwIfNoEntry: false });
      if (old) requireRegularFile(old);
      this.#makeFolder(dirname(path));
      const opened = (descriptor = openSync(path, "wx"));
      this.#unfinished.add(path);
      if (old) fchmodSync(opened, old.mode & 0o777);
      await fill((bytes) => writeAll(opened, bytes));
      // Flushing is slow, and only worth it when a crash could lose the old file.
      if (old) fsyncSync(opened);
    } catch (error) {
      throw fileError("write", shownAs, error);
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}

/** No file is replaced until `work` has written them all. If it fails, nothing that it wrote is left. */
export async function writeTogether<Result>(work: (batch: FileBatch) => Promise<Result>): Promise<Result> {
  const batch = new Batch();
  try {
    const result = await work(batch);
    batch.commit();
    return result;
  } catch (error) {
    batch.discard();
    throw error;
  }
}

/** `path` appears whole or not at all. */
export function writeAtomically(path: string, fill: Fill, written?: Written): Promise<void> {
  return writeTogether((batch) => batch.replace(path, fill, written));
}
