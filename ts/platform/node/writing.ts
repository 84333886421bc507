// Writing files so that a failure or a kill leaves what was there.
import {
  closeSync,
  fchmodSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { fileError } from "./files.js";

export type Write = (bytes: Uint8Array) => void;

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

/** Fails if `path` exists, and leaves nothing behind if `fill` fails. */
export async function writeNewFile(
  path: string,
  { durable, mode }: { durable: boolean; mode?: number | undefined },
  fill: (write: Write) => Promise<void>,
): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  const descriptor = openSync(path, "wx");
  try {
    if (mode !== undefined) fchmodSync(descriptor, mode);
    await fill((bytes) => writeAll(descriptor, bytes));
    if (durable) fsyncSync(descriptor);
  } catch (error) {
    rmSync(path, { force: true });
    throw error;
  } finally {
    closeSync(descriptor);
  }
}

/** `path` appears whole or not at all. A symbolic link there is replaced, never its target. */
export async function writeAtomically(path: string, fill: (write: Write) => Promise<void>): Promise<void> {
  const temporary = join(dirname(path), temporaryName());
  let written = false;
  try {
    const old = statSync(path, { throwIfNoEntry: false });
    if (old && !old.isFile()) throw new Error(old.isDirectory() ? "it is a folder" : "it is not a regular file");
    // Flushing is slow, and only worth it when a crash could lose the old file.
    await writeNewFile(temporary, { durable: old !== undefined, mode: old && old.mode & 0o777 }, fill);
    written = true;
    renameSync(temporary, path);
  } catch (error) {
    if (written) rmSync(temporary, { force: true });
    throw fileError("write", path, error);
  }
}
