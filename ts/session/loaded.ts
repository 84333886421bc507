// Opening a model in an instance of the core.
import { platform } from "#platform";
import { findNamed, isFileInput, nameOf } from "../core/inputs.js";
import type { PlanRequest } from "../core/protocol.js";
import type { DataBinding, ModelFiles, Source } from "../core/source.js";
import { OnnxsmithError, quoted } from "../errors.js";
import type { CallOptions, FileInput, NamedFiles, OpenOptions, RemoteFile, SaveOptions } from "../types.js";
import { freezePlan, lendData, releaseFiles } from "./files.js";
import { Session } from "./session.js";

/** A model in its session: what the public Model wraps. */
export class LoadedModel {
  readonly session: Session;
  readonly name: string;
  readonly size: number;
  readonly dataFiles: readonly string[];
  #files: ModelFiles;

  constructor(session: Session, files: ModelFiles) {
    this.session = session;
    this.name = files.name;
    this.size = files.source.size;
    this.dataFiles = files.data.map(({ location }) => location);
    this.#files = files;
  }

  /** Its present content, from which another instance can open it. The weights are not copied. */
  snapshot(options: CallOptions): Promise<ModelFiles> {
    return this.freeze(this.name, { form: "snapshot" }, options);
  }

  /** The errors that its edits added stay new in the copy, unless `excused`. */
  async copy(options: CallOptions, excused = false): Promise<LoadedModel> {
    const inheritedErrors = excused
      ? []
      : await this.session.takeTurn(options, (turn) => turn.send("newErrorCodes", {}));
    return loadFiles({ ...(await this.snapshot(options)), inheritedErrors });
  }

  freeze(
    name: string,
    request: PlanRequest,
    options: CallOptions & Pick<SaveOptions, "onWarning">,
  ): Promise<ModelFiles> {
    return this.session.takeTurn(options, async (turn) => {
      const plan = await turn.send("plan", request);
      for (const warning of plan.warnings ?? []) options.onWarning?.(warning);
      return freezePlan(turn, plan, name);
    });
  }

  /** Gives the locations that got a new file. */
  async replaceDataFiles(given: NamedFiles, options: CallOptions): Promise<string[]> {
    const opened: Source[] = [];
    const replaced = matchDataFiles(this.dataFiles, given);
    try {
      const data: DataBinding[] = [];
      for (const binding of this.#files.data) {
        const { location } = binding;
        const input = replaced.get(location);
        if (input !== undefined) opened.push(await platform.openSource(input, location));
        data.push(input === undefined ? binding : { location, source: opened.at(-1) as Source });
      }
      await this.session.rebind(options, (turn) => lendData(turn, data));
      this.#files = { ...this.#files, data };
      platform.protect?.(this.#files);
      return [...replaced.keys()];
    } finally {
      for (const source of opened) platform.release(source);
    }
  }
}

/** By name; or, where there is only one of each, whatever their names. */
function matchDataFiles(locations: readonly string[], given: NamedFiles): Map<string, FileInput> {
  const inputs: FileInput[] = Object.values(given);
  const matches = new Map<string, FileInput>();
  for (const location of locations) {
    const input = locations.length === 1 && inputs.length === 1 ? inputs[0] : findNamed(given, location);
    if (input !== undefined) matches.set(location, input);
  }
  if (matches.size > 0) return matches;
  const wanted = locations.length === 0 ? "none" : locations.slice(0, 8).map(quoted).join(", ");
  throw new OnnxsmithError("NOT_FOUND", `None of these files is a data file of the model, which has ${wanted}.`);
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

const mostAttemptsToOpen = 20;

/** Opens what a caller gave, with the data files that it turns out to name. */
export async function loadModel(input: FileInput | RemoteFile, options: OpenOptions): Promise<LoadedModel> {
  if (!isFileInput(input) && !isRemote(input))
    throw new OnnxsmithError("BAD_ARGUMENT", "openModel takes a path, a File, a Blob, a Uint8Array or an ArrayBuffer.");
  const name = options.name ?? (isRemote(input) ? input.name : nameOf(input, "model.onnx"));
  const findData = async (location: string): Promise<DataBinding> => {
    const given = findNamed(options.externalData, location);
    if (given !== undefined) return { location, source: await sourceOf(given, location) };
    return isRemote(input) ? { location, problem: "is missing" } : platform.findDataFile(input, location);
  };
  for (let attempt = 0; attempt < mostAttemptsToOpen; attempt++) {
    const source = await sourceOf(input, name);
    const model = await loadFiles({ name, source, data: [] }, options, findData);
    // If a save replaced the model meanwhile, the data files that were found may be the new model's.
    if (model.dataFiles.length === 0 || !platform.wasReplaced?.(source)) return model;
    model.session.close();
  }
  throw new OnnxsmithError("SOURCE_CHANGED", `${quoted(name)} is replaced again and again while it is being opened.`);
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
      const { source, name, inheritedErrors } = files;
      const locations = await turn.send("open", { source: turn.lend(source), name, inheritedErrors });
      const bound = new Set(files.data.map(({ location }) => location));
      for (const location of locations) {
        if (!bound.has(location)) files.data.push((await findData?.(location)) ?? { location, problem: "is missing" });
      }
      if (locations.length > 0) await turn.send("bind", { data: lendData(turn, files.data) });
    });
    if (findData) platform.protect?.(files);
    return new LoadedModel(session, files);
  } catch (error) {
    session.close();
    throw error;
  } finally {
    releaseFiles(files);
  }
}
