import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { Source } from "../../core/source.js";
import { OnnxsmithError } from "../../errors.js";
import type { CallOptions, FileInput } from "../../types.js";
import type { Platform } from "../platform.js";
import { compiledCore, connect, startRuntime } from "./connect.js";
import { openDataFile, piecesOf, read, release, retain, wasReplaced } from "./files.js";
import { filesUnder } from "./folders.js";
import { freeze } from "./freeze.js";
import { noteModel, openInput } from "./inputs.js";
import { bytesBetweenPauses, pacer } from "./pacing.js";
import { save } from "./save.js";
import { writeAtomically } from "./writing.js";

function pathOf(input: string | URL, folder = ""): string {
  if (input instanceof URL && input.protocol !== "file:") {
    throw new OnnxsmithError("BAD_ARGUMENT", `Only file: URLs can be opened. Fetch ${input.href} and pass its bytes.`);
  }
  if (input instanceof URL) return fileURLToPath(input);
  return isAbsolute(input) || !folder ? input : join(folder, input);
}

async function openSource(input: FileInput, name: string, folder?: string): Promise<Source> {
  if (typeof input === "string" || input instanceof URL) return openInput(pathOf(input, folder));
  // Node reads a Blob only asynchronously, which the core cannot wait for.
  if (input instanceof Blob) return freeze(input.stream() as unknown as AsyncIterable<Uint8Array<ArrayBuffer>>, name);
  // A copy, since the caller may change its own.
  const bytes = new Uint8Array(input instanceof ArrayBuffer ? input.slice(0) : input);
  return { kind: "bytes", bytes, size: bytes.length };
}

async function toBytes(source: Source, options: CallOptions): Promise<Uint8Array<ArrayBuffer>> {
  const bytes = new Uint8Array(source.size);
  const pace = pacer("Reading", source.size, options);
  for (let start = 0; start < bytes.length; start += bytesBetweenPauses) {
    const piece = bytes.subarray(start, start + bytesBetweenPauses);
    read(source, start, piece);
    await pace(piece.length);
  }
  return bytes;
}

async function forEachPiece(source: Source, options: CallOptions, use: (piece: Uint8Array) => unknown): Promise<void> {
  const pace = pacer("Reading", source.size, options);
  for (const piece of piecesOf(source)) {
    use(piece);
    await pace(piece.length);
  }
}

export const platform: Platform = {
  preload: () => Promise.resolve().then(() => void compiledCore()),
  connect,
  startRuntime,
  openSource,
  findDataFile: (input, location) =>
    typeof input === "string" || input instanceof URL
      ? openDataFile(pathOf(input), location)
      : { location, problem: "was not given in externalData" },
  filesUnder,
  protect: noteModel,
  wasReplaced,
  inFolder: pathOf,
  relativeName: (path, folder = "") => relative(resolve(folder), resolve(pathOf(path, folder))).replaceAll(sep, "/"),
  retain,
  release,
  freeze,
  async toBlob(source, options) {
    const pieces: Blob[] = [];
    await forEachPiece(source, options, (piece) => pieces.push(new Blob([piece as Uint8Array<ArrayBuffer>])));
    return new Blob(pieces);
  },
  toBytes,
  async sha256(source, options) {
    const hash = (await import("node:crypto")).createHash("sha256");
    await forEachPiece(source, options, (piece) => hash.update(piece));
    return hash.digest("hex");
  },
  writeFile: (path, fill, batch) => (batch ? batch.replace(path, fill, "model") : writeAtomically(path, fill, "model")),
  save,
};
