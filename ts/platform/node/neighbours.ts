// Which data files the models in a folder refer to.
import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Connection } from "../../core/connection.js";
import type { NamedDataFile } from "../../core/protocol.js";
import { OnnxsmithError } from "../../errors.js";
import { connect } from "./connect.js";
import { type FileSource, identityOf, openFile, read, release, stampOf, statOf } from "./files.js";
import { realPathOf } from "./inputs.js";

/** In a larger folder only the files with ".onnx" in their names are looked at. */
const mostFilesSniffed = 5000;
const mostRemembered = 20000;
/** By a file's name and stamp: a split asks once for each part. */
const remembered = new Map<string, NamedDataFile[]>();

/** A copy such as model.onnx.bak is a model too. Every writer puts the IR version first. */
function mayBeModel(source: FileSource): boolean {
  if (/\.onnx(txt)?$/i.test(source.path)) return true;
  const start = Buffer.alloc(Math.min(source.size, 4096));
  read(source, 0, start);
  return start[0] === 8 || (/\.json$/i.test(source.path) && /"(ir_?version|graph)"/i.test(start.toString("latin1")));
}

/** Reads other people's files in an instance of its own, which they cannot swell or crash for a model. */
class Reader {
  #connection: Connection | undefined;
  #nextId = 0;

  /** Nothing if it may be a model and cannot be read to its end. */
  async dataFilesOf(path: string): Promise<NamedDataFile[] | undefined> {
    if (!statOf(path)?.isFile()) return [];
    const key = `${stampOf(path)}:${basename(path)}`;
    const files = remembered.get(key) ?? (await this.#read(path));
    if (remembered.size >= mostRemembered) remembered.clear();
    if (files) remembered.set(key, files);
    return files;
  }

  close(): void {
    this.#connection?.end(new OnnxsmithError("CLOSED", "The folder has been read."));
    this.#connection = undefined;
  }

  async #read(path: string): Promise<NamedDataFile[] | undefined> {
    let source: FileSource | undefined;
    try {
      const opened = (source = openFile(path));
      return mayBeModel(opened) ? await this.#ask(opened) : [];
    } catch (error) {
      if (!(error instanceof OnnxsmithError)) throw error;
      if (error.code === "CRASHED") this.close();
      const isNoModel = source ? ["BAD_MODEL", "UNSUPPORTED"].includes(error.code) : !/\.onnx$/i.test(path);
      return isNoModel || error.code === "NOT_FOUND" ? [] : undefined;
    } finally {
      if (source) release(source);
    }
  }

  async #ask(source: FileSource): Promise<NamedDataFile[]> {
    const id = this.#nextId++;
    const request = { method: "dataFilesOf", source: { id, size: source.size }, name: basename(source.path) };
    this.#connection ??= await connect(false);
    const answer = await this.#connection.send(
      { request: JSON.stringify(request), added: [[id, source]], dropped: id > 0 ? [id - 1] : [] },
      { write: () => undefined, progress: () => undefined },
    );
    return answer.value as NamedDataFile[];
  }
}

export function namesIn(folder: string): string[] {
  return statOf(folder)?.isDirectory() ? readdirSync(folder) : [];
}

/** What the models beside a path refer to, as they were when it was made. */
export class Neighbours {
  /** Those of the model at the path itself. */
  replaced: NamedDataFile[] = [];
  /** False if one of them could not be read, so that any file may be its data. */
  complete = true;
  /** The name of a model, by the path and by the identity of each file that it refers to. */
  readonly #readers = new Map<string, string>();

  static async of(path: string): Promise<Neighbours> {
    const neighbours = new Neighbours();
    const folder = dirname(path);
    const names = namesIn(folder);
    const reader = new Reader();
    try {
      for (const name of names.length > mostFilesSniffed ? names.filter((item) => /\.onnx/i.test(item)) : names) {
        const files = await reader.dataFilesOf(join(folder, name));
        if (name === basename(path)) neighbours.replaced = files ?? [];
        else neighbours.#add(join(folder, name), files, path);
      }
    } finally {
      reader.close();
    }
    return neighbours;
  }

  /** The name of another model that refers to `path`, whether or not a file is there. */
  readerOf(path: string): string | undefined {
    const stats = statOf(path);
    return this.#readers.get(resolve(path)) ?? (stats && this.#readers.get(identityOf(stats)));
  }

  #add(model: string, files: NamedDataFile[] | undefined, saved: string): void {
    if (!files) this.complete = false;
    // A link to the saved file will lead to the new model.
    if (!files?.length || realPathOf(model) === join(realPathOf(dirname(saved)) ?? "", basename(saved))) return;
    for (const { location } of files) {
      const path = resolve(dirname(model), location);
      const stats = statOf(path);
      this.#readers.set(path, basename(model));
      if (stats) this.#readers.set(identityOf(stats), basename(model));
    }
  }
}
