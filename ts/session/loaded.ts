// Opening a model in an instance of the core.
import { platform } from "#platform";
import { findNamed, isFileInput, nameOf } from "../core/inputs.js";
import type { DataBinding, ModelFiles, Source } from "../core/source.js";
import { OnnxsmithError } from "../errors.js";
import type { CallOptions, FileInput, OpenOptions, RemoteFile } from "../types.js";
import { freezePlan, lendData, releaseFiles } from "./files.js";
import { Session } from "./session.js";

/** A model in its session: what the public Model wraps. */
export class LoadedModel {
  readonly session: Session;
  readonly name: string;
  readonly size: number;
  readonly dataFiles: readonly string[];
  /** The data files that it refers to and does not have. */
  readonly missing: readonly string[];

  constructor(session: Session, files: ModelFiles) {
    this.session = session;
    this.name = files.name;
    this.size = files.source.size;
    this.dataFiles = files.data.map(({ location }) => location);
    this.missing = files.data.filter((binding) => "problem" in binding).map(({ location }) => location);
  }

  /** Its present content, from which another instance can open it. The weights are not copied. */
  snapshot(options: CallOptions): Promise<ModelFiles> {
    return this.freeze(this.name, "snapshot", "new.data", options);
  }

  freeze(name: string, form: string, dataName: string, options: CallOptions): Promise<ModelFiles> {
    return this.session.takeTurn(options, async (turn) =>
      freezePlan(turn, await turn.send("plan", { form, dataName }), name),
    );
  }
}

/** By the public Model, so that a model among an operation's arguments is recognised. */
export const loadedBehind = new WeakMap<object, LoadedModel>();

function isRemote(input: unknown): input is RemoteFile {
  const { url, size } = (input ?? {}) as Partial<RemoteFile>;
  return !isFileInput(input) && typeof url === "string" && Number.isSafeInteger(size);
}

async function sourceOf(input: FileInput | RemoteFile, name: string): Promise<Source> {
  if (!isRemote(input)) return platform.openSource(input, name);
  return { kind: "remote", url: input.url, size: input.size, name };
}

/** Opens what a caller gave, with the data files that it turns out to name. */
export async function loadModel(input: FileInput | RemoteFile, options: OpenOptions): Promise<LoadedModel> {
  if (!isFileInput(input) && !isRemote(input))
    throw new OnnxsmithError("BAD_ARGUMENT", "openModel takes a path, a File, a Blob, a Uint8Array or an ArrayBuffer.");
  const name = options.name ?? (isRemote(input) ? input.name : nameOf(input, "model.onnx"));
  return loadFiles({ name, source: await sourceOf(input, name), data: [] }, options, async (location) => {
    const given = findNamed(options.externalData, location);
    if (given !== undefined) return { location, source: await sourceOf(given, location) };
    return isRemote(input) ? { location, problem: "is missing" } : platform.findDataFile(input, location);
  });
}

/** Takes over the caller's hold on `files`. `findData` adds the data files that the model turns out to name. */
export async function loadFiles(
  files: ModelFiles,
  options: OpenOptions = {},
  findData?: (location: string) => Promise<DataBinding>,
): Promise<LoadedModel> {
  const session = new Session();
  session.onRecover = options.onRecover;
  try {
    await session.takeTurn(options, async (turn) => {
      const locations = await turn.send("open", { source: turn.lend(files.source), name: files.name });
      const bound = new Set(files.data.map(({ location }) => location));
      for (const location of locations) {
        if (!bound.has(location)) files.data.push((await findData?.(location)) ?? { location, problem: "is missing" });
      }
      if (locations.length > 0) await turn.send("bind", { data: lendData(turn, files.data) });
    });
    return new LoadedModel(session, files);
  } catch (error) {
    session.close();
    throw error;
  } finally {
    releaseFiles(files);
  }
}
