// Writing files so that a failure or a kill leaves what was there.
import {
  closeSync,
  existsSync,
  fchmodSync,
  fsyncSync,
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
import type { FileBatch, Fill } from "../platform.js";
import { fileError, requireRegularFile } from "./files.js";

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

class Batch implements FileBatch {
  /** Written and not yet in effect. One with no `target` has its final name, and serves the next that has one. */
  readonly #pending: { path: string; target?: string }[] = [];
  readonly #obsolete: string[] = [];
  readonly #newFolders: string[] = [];

  async replace(target: string, fill: Fill): Promise<void> {
    await this.#write({ path: join(dirname(target), temporaryName()), target }, target, fill);
  }

  async create(path: string, owner: string, fill: Fill): Promise<void> {
    await this.#write({ path }, owner, fill);
  }

  removeAfterwards(path: string): void {
    this.#obsolete.push(path);
  }

  commit(): void {
    for (const file of [...this.#pending]) {
      if (file.target === undefined) continue;
      try {
        renameSync(file.path, file.target);
      } catch (error) {
        throw fileError("write", file.target, error);
      }
      this.#pending.splice(0, this.#pending.indexOf(file) + 1);
    }
    for (const path of this.#obsolete) rmSync(path, { force: true });
  }

  discard(): void {
    for (const { path } of this.#pending) rmSync(path, { force: true });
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
  async #write(file: { path: string; target?: string }, owner: string, fill: Fill): Promise<void> {
    let descriptor: number | undefined;
    try {
      const old = statSync(owner, { throwIfNoEntry: false });
      if (old) requireRegularFile(old);
      this.#makeFolder(dirname(file.path));
      const opened = (descriptor = openSync(file.path, "wx"));
      this.#pending.push(file);
      if (old) fchmodSync(opened, old.mode & 0o777);
      await fill((bytes) => writeAll(opened, bytes));
      // Flushing is slow, and only worth it when a crash could lose the old file.
      if (old) fsyncSync(opened);
    } catch (error) {
      throw fileError("write", file.target ?? file.path, error);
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
export function writeAtomically(path: string, fill: Fill): Promise<void> {
  return writeTogether((batch) => batch.replace(path, fill));
}
