// Reading sources in Node. An open descriptor keeps a file readable after it is replaced or removed.
import {
  type BigIntStats,
  closeSync,
  fstatSync,
  openSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { readJoined, type DataBinding, type Source } from "../../core/source.js";
import { messageOf, OnnxsmithError, quoted } from "../../errors.js";

const reasons: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file or folder",
  ENOTDIR: "a part of its path is not a folder",
  EACCES: "permission is denied",
  EPERM: "permission is denied",
  EISDIR: "it is a folder",
  EEXIST: "a file is in the way",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EFBIG: "it would pass the largest file size allowed",
  EMFILE: "too many files are open",
  EROFS: "the disk is read-only",
  ELOOP: "its symbolic links form a loop",
};

export function systemCode(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

/** `action` is "read" or "write". */
export function fileError(action: string, path: string, error: unknown): OnnxsmithError {
  if (error instanceof OnnxsmithError) return error;
  const code = systemCode(error);
  const message = `Cannot ${action} ${quoted(path)}: ${reasons[code] ?? messageOf(error)}.`;
  return new OnnxsmithError(code === "ENOENT" ? "NOT_FOUND" : "IO", message, { cause: error });
}

export type FileSource = Source & { kind: "file" };

// A process may be allowed only 1,024 descriptors, and a model may have a data file for each tensor.
const mostOpenFiles = 600;
const mostOpenDataFiles = 200;

const users = new Map<FileSource, number>();
const onceUnread = new Map<string, () => void>();
let openFiles = 0;

export function isHeld(source: FileSource): boolean {
  return users.has(source);
}

function isReadByPath(identity: string): boolean {
  return [...users.keys()].some((source) => source.descriptor === undefined && source.identity === identity);
}

/** A source with no descriptor would not outlive its file, so `remove` waits for its release. */
export function removeOnceUnread(identity: string, remove: () => void): void {
  if (isReadByPath(identity)) onceUnread.set(identity, remove);
  else remove();
}

function close(source: FileSource): void {
  users.delete(source);
  if (source.descriptor !== undefined) {
    openFiles--;
    closeSync(source.descriptor);
  }
  const remove = onceUnread.get(source.identity);
  onceUnread.delete(source.identity);
  if (remove) removeOnceUnread(source.identity, remove);
}

function changeUsers(source: Source, change: 1 | -1): void {
  if (source.kind === "joined") {
    for (const part of new Set(source.ranges.map((range) => range.source))) changeUsers(part, change);
  } else if (source.kind === "file") {
    const count = (users.get(source) ?? 0) + change;
    if (count > 0) users.set(source, count);
    else close(source);
  }
}

export function retain(source: Source): void {
  changeUsers(source, 1);
}

export function release(source: Source): void {
  changeUsers(source, -1);
}

export function identityOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

/** Unlike an identity, it is not that of a later file which got the same inode. Nothing if there is no file. */
export function stampOf(path: string): string | undefined {
  const stats = statOf(path);
  return stats && `${identityOf(stats)}:${stats.size}:${stats.mtimeNs}`;
}

export function wasReplaced(source: Source): boolean {
  if (source.kind !== "file") return false;
  const stats = statOf(source.path);
  return stats !== undefined && identityOf(stats) !== source.identity;
}

/** Takes the descriptor over, and closes it at once if `mostOpen` files are open. */
export function fileSource(descriptor: number, path: string, mostOpen = Infinity): FileSource {
  const { size, mtimeMs: modified } = fstatSync(descriptor);
  const identity = identityOf(fstatSync(descriptor, { bigint: true }));
  const held = openFiles < mostOpen ? { descriptor, path } : { descriptor: undefined, path: resolve(path) };
  if (held.descriptor === undefined) closeSync(descriptor);
  else openFiles++;
  const source: FileSource = { kind: "file", ...held, identity, size, modified };
  retain(source);
  return source;
}

export function requireRegularFile(stats: Stats): void {
  if (!stats.isFile()) throw new Error(stats.isDirectory() ? "it is a folder" : "it is not a regular file");
}

/** Nothing if it cannot be reached: whoever opens the path reports why. */
export function statOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch {
    return undefined;
  }
}

export function isSameFile(one: BigIntStats | undefined, other: BigIntStats | undefined): boolean {
  return one !== undefined && one.dev === other?.dev && one.ino === other.ino;
}

export function openFile(path: string, mostOpen = mostOpenFiles): FileSource {
  try {
    // Before opening, which would wait for ever on a pipe.
    requireRegularFile(statSync(path));
    return fileSource(openSync(path, "r"), path, mostOpen);
  } catch (error) {
    throw fileError("read", path, error);
  }
}

function isWithin(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== ".." && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** A link is followed only into the model's folder or that of its real path, as in a Hugging Face cache. */
export function openDataFile(modelPath: string, location: string): DataBinding {
  try {
    const path = realpathSync(join(dirname(modelPath), location));
    const allowed = [realpathSync(dirname(modelPath)), dirname(realpathSync(modelPath))];
    if (allowed.some((folder) => isWithin(folder, path)))
      return { location, source: openFile(path, mostOpenDataFiles) };
    return { location, problem: "is a link that leads out of the model's folder, so it is not read" };
  } catch (error) {
    return {
      location,
      problem: systemCode(error) === "ENOENT" ? "is missing" : `cannot be opened (${messageOf(error)})`,
    };
  }
}

/** False if the file is not as it was. */
function readUnchanged(descriptor: number, source: FileSource, offset: number, target: Uint8Array): boolean {
  let done = 0;
  for (let count = -1; done < target.length && count !== 0; done += count) {
    count = readSync(descriptor, target, done, Math.min(target.length - done, 1 << 30), offset + done);
  }
  // After the read, so that no changed byte can slip through.
  const { size, mtimeMs } = fstatSync(descriptor);
  return done === target.length && size === source.size && mtimeMs === source.modified;
}

function readByPath(source: FileSource, offset: number, target: Uint8Array): boolean {
  if (!statOf(source.path)?.isFile()) return false;
  const descriptor = openSync(source.path, "r");
  try {
    const isSame = identityOf(fstatSync(descriptor, { bigint: true })) === source.identity;
    return isSame && readUnchanged(descriptor, source, offset, target);
  } finally {
    closeSync(descriptor);
  }
}

function readFile(source: FileSource, offset: number, target: Uint8Array): void {
  const { descriptor } = source;
  try {
    if (
      descriptor === undefined ? readByPath(source, offset, target) : readUnchanged(descriptor, source, offset, target)
    )
      return;
  } catch (error) {
    throw fileError("read", source.path, error);
  }
  throw new OnnxsmithError(
    "SOURCE_CHANGED",
    `${quoted(source.path)} has changed on disk since it was opened. Open it again.`,
  );
}

export function read(source: Source, offset: number, target: Uint8Array): void {
  if (source.kind === "file") readFile(source, offset, target);
  else if (source.kind === "joined") readJoined(source, offset, target, read);
  else if (source.kind === "bytes") target.set(source.bytes.subarray(offset, offset + target.length));
  else throw new OnnxsmithError("UNSUPPORTED", "Only a browser reads a Blob or a remote file in place.");
}

// Larger buffers copy more slowly, since they fall out of the processor's cache.
const sharedPiece = new Uint8Array(256 << 10);

/** Every piece is the same buffer: use it before asking for the next. */
export function* piecesOf(source: Source, offset = 0, length = source.size): Generator<Uint8Array> {
  for (let done = 0; done < length; done += sharedPiece.length) {
    const piece = sharedPiece.subarray(0, Math.min(sharedPiece.length, length - done));
    read(source, offset + done, piece);
    yield piece;
  }
}
