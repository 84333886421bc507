import { platform } from "#platform";
import { findNamed, isFileInput, nameOf } from "../core/inputs.js";
import type { AttachmentHandles, Turn } from "../core/protocol.js";
import type { ModelFiles } from "../core/source.js";
import { OnnxsmithError, quoted } from "../errors.js";
import { operations } from "../generated/operations.js";
import type { FileInput, FileReference, OperationOptions } from "../types.js";
import { lendData, releaseFiles } from "./files.js";
import { loadedBehind, loadModel } from "./loaded.js";

/** Of an open model, or of a file that is opened for it. */
async function snapshotOf(input: unknown, options: OperationOptions): Promise<ModelFiles> {
  const { signal, onProgress, folder, attachments } = options;
  const open = loadedBehind.get(input as object);
  if (open) return open.snapshot({ signal, onProgress });
  const file = typeof input === "string" ? platform.inFolder(input, folder) : (input as FileInput);
  const externalData = Array.isArray(attachments) ? (attachments as readonly File[]) : undefined;
  const model = await loadModel(file, { externalData, signal, onProgress });
  try {
    return await model.snapshot({ signal, onProgress });
  } finally {
    model.session.close();
  }
}

/** The files and models that one call's arguments name. They are gathered before the call takes its turn. */
export class Attachments {
  readonly #entries = new Map<string, ModelFiles & { isModel: boolean }>();
  readonly #options: OperationOptions;
  readonly #recorded: boolean;

  /** What is `recorded` in a recipe gets a hash. */
  constructor(options: OperationOptions, recorded: boolean) {
    this.#options = options;
    this.#recorded = recorded;
  }

  /** `args` with each file and model replaced by a reference to it. */
  async replaceIn(operation: unknown, args: object): Promise<object> {
    const replaced: Record<string, unknown> = { ...args };
    for (const { name, kind } of operations.find((item) => item.name === operation)?.parameters ?? []) {
      const given = replaced[name];
      if (given === undefined || given === null) continue;
      if (kind === "file" || kind === "model") replaced[name] = await this.add(given, kind === "model");
      if (kind !== "models") continue;
      const references: unknown[] = [];
      for (const item of Array.isArray(given) ? (given as unknown[]) : [given])
        references.push(await this.add(item, true));
      replaced[name] = references;
    }
    return replaced;
  }

  /** Anything that is neither a file, a model nor a reference is given back, for the core to refuse. */
  async add(given: unknown, isModel: boolean): Promise<unknown> {
    const { attachments, folder } = this.#options;
    const modelName = loadedBehind.get(given as object)?.name;
    if (typeof given === "string" || given instanceof URL) {
      const provided = typeof given === "string" ? findNamed(attachments, given) : undefined;
      return this.#attach(
        { name: provided ? String(given) : platform.relativeName(given, folder) },
        provided ?? given,
        isModel,
      );
    }
    if (modelName !== undefined || isFileInput(given)) {
      return this.#attach(
        { name: this.#unusedName(modelName ?? nameOf(given as FileInput, isModel ? "model.onnx" : "data")) },
        given,
        isModel,
      );
    }
    const { name, sha256 } = given as Partial<FileReference>;
    if (typeof name !== "string") return given;
    return this.#attach(
      sha256 === undefined ? { name } : { name, sha256 },
      findNamed(attachments, name) ?? name,
      isModel,
    );
  }

  lend(turn: Turn): AttachmentHandles {
    const lent = [...this.#entries].map(([name, { source, data, isModel }]) => ({
      name,
      source: turn.lend(source),
      data: lendData(turn, data),
      isModel,
    }));
    return { files: lent.filter(({ isModel }) => !isModel), models: lent.filter(({ isModel }) => isModel) };
  }

  release(): void {
    for (const entry of this.#entries.values()) releaseFiles(entry);
    this.#entries.clear();
  }

  #unusedName(name: string): string {
    let unused = name;
    for (let number = 2; this.#entries.has(unused); number++) unused = name.replace(/(\.[^.]*)?$/, `-${number}$1`);
    return unused;
  }

  async #attach({ name, sha256: expected }: FileReference, input: unknown, isModel: boolean): Promise<FileReference> {
    let entry = this.#entries.get(name);
    if (!entry) {
      if (!isModel && !isFileInput(input))
        throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(name)} must be a file, not an open model.`);
      const files = isModel
        ? await snapshotOf(input, this.#options)
        : { name, source: await platform.openSource(input as FileInput, name, this.#options.folder), data: [] };
      entry = { ...files, isModel };
      this.#entries.set(name, entry);
    }
    const sha256 =
      this.#recorded || expected !== undefined ? await platform.sha256(entry.source, this.#options) : undefined;
    if (expected !== undefined && sha256 !== undefined && sha256 !== expected.toLowerCase()) {
      throw new OnnxsmithError(
        "SOURCE_CHANGED",
        `${quoted(name)} is not the file that the recipe was made with: its SHA-256 is ${sha256}. Remove "sha256" from the step to use it anyway.`,
      );
    }
    return sha256 === undefined ? { name } : { name, sha256 };
  }
}
