// Saves a model and its data files. New data goes under names that nothing uses and the model is renamed into place
// last, so a kill, or another save to the same name, leaves a matching pair.
import { lstatSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { contentOf, copiedSource, planRequest } from "../../core/plan.js";
import type { Plan, Turn } from "../../core/protocol.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { SavedFile, SaveOptions } from "../../types.js";
import type { BatchedSaveOptions, FileBatch, Fill } from "../platform.js";
import { fileError, identityOf, piecesOf, stampOf, statOf, systemCode } from "./files.js";
import { inputsAt, realPathOf } from "./inputs.js";
import { namesIn, Neighbours } from "./neighbours.js";
import { requireReplaceable } from "./outputs.js";
import { pacer } from "./pacing.js";
import { isTaken, writeTogether } from "./writing.js";

type PlannedFile = Plan["files"][number];

const modelOf = (plan: Plan): PlannedFile => plan.files[0] as PlannedFile;
const newDataOf = (plan: Plan): PlannedFile[] => plan.files.slice(1).filter(({ existing }) => !existing);

class Saving {
  readonly #batch: FileBatch;
  readonly #turn: Turn;
  readonly #path: string;
  readonly #options: SaveOptions;

  constructor(batch: FileBatch, turn: Turn, path: string, options: SaveOptions) {
    this.#batch = batch;
    this.#turn = turn;
    this.#path = path;
    this.#options = options;
  }

  async run(): Promise<SavedFile[]> {
    // Now, and not only after the data has been written.
    await requireReplaceable(this.#path, "model");
    const plan = await this.#writeData();
    await this.#batch.replace(this.#path, this.#fill(plan, modelOf(plan)), "model");
    const data = newDataOf(plan).map(({ name, size }) => ({ path: this.#beside(name), size }));
    const saved = [{ path: this.#path, size: modelOf(plan).size }, ...data];
    const freed = await this.#removeOldData(plan);
    if (this.#options.maxDataSize !== undefined && data.length > 0) await this.#takeUsualNames(saved, freed);
    for (const warning of plan.warnings ?? []) this.#options.onWarning?.(warning);
    return saved;
  }

  #beside(name: string): string {
    return join(dirname(this.#path), name);
  }

  #plan(takenNames: string[]): Promise<Plan> {
    return this.#turn.send("plan", { ...planRequest(basename(this.#path), this.#options), takenNames });
  }

  /** Gives the plan whose data files it wrote. */
  async #writeData(): Promise<Plan> {
    let neighbours = this.#mayHaveOldData() ? await Neighbours.of(this.#path) : undefined;
    const taken = neighbours?.replaced.map(({ location }) => location) ?? [];
    for (;;) {
      const plan = await this.#plan(taken);
      for (const file of plan.files.slice(1)) this.#requireUsable(file);
      const [first, ...others] = newDataOf(plan);
      if (!first) return plan;
      const known = (neighbours ??= await Neighbours.of(this.#path));
      const clash = [first, ...others].find(({ name }) => this.#isSpokenFor(name, known));
      if (!clash && (await this.#claim(plan, first))) {
        for (const file of others)
          await this.#batch.create(this.#beside(file.name), this.#path, this.#fill(plan, file));
        return plan;
      }
      const { name } = clash ?? first;
      if (this.#options.dataFile !== undefined) this.#refuseName(name, known);
      taken.push(name);
    }
  }

  /** Data files that belong to a model begin with its name. Where there are none, no model needs to be read. */
  #mayHaveOldData(): boolean {
    const name = basename(this.#path);
    if (!lstatSync(this.#path, { throwIfNoEntry: false })?.isFile()) return false;
    return namesIn(dirname(this.#path)).some((other) => other !== name && other.startsWith(name));
  }

  /** A model that lacks a file of that name would take the new data for its own. */
  #isSpokenFor(name: string, neighbours: Neighbours): boolean {
    if (isTaken(this.#beside(name)) || neighbours.readerOf(this.#beside(name)) !== undefined) return true;
    const isChosen = this.#options.dataFile !== undefined;
    return !isChosen && neighbours.replaced.some(({ location }) => normalize(location) === normalize(name));
  }

  #refuseName(name: string, neighbours: Neighbours): never {
    const path = this.#beside(name);
    const reader = neighbours.readerOf(path);
    throw new OnnxsmithError(
      "NAME_TAKEN",
      reader === undefined
        ? `${quoted(path)} exists, and another model may use it. Remove it, or name another data file.`
        : `${quoted(reader)} refers to ${quoted(path)}. Name another data file.`,
    );
  }

  /** False if another process has just taken the name. */
  async #claim(plan: Plan, file: PlannedFile): Promise<boolean> {
    try {
      await this.#batch.create(this.#beside(file.name), this.#path, this.#fill(plan, file));
      return true;
    } catch (error) {
      const { cause } = error as { cause?: NodeJS.ErrnoException };
      if (systemCode(cause) === "EEXIST" && cause?.syscall === "open") return false;
      throw error;
    }
  }

  #requireUsable(file: PlannedFile): void {
    if (this.#beside(file.name) === normalize(this.#path))
      throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(this.#path)} cannot be both the model and its data file.`);
    if (!file.existing) return;
    const source = copiedSource(this.#turn, file);
    const there = statOf(this.#beside(file.name));
    if (source?.kind !== "file" || !there || identityOf(there) !== source.identity) {
      throw new OnnxsmithError(
        "BAD_ARGUMENT",
        `Cannot keep the data file ${quoted(file.name)}: it is not beside ${quoted(this.#path)}. Save into its folder, or write new data.`,
      );
    }
    // Reading tells whether it has changed.
    piecesOf(source, 0, Math.min(source.size, 1)).next();
  }

  #fill(plan: Plan, file: PlannedFile): Fill {
    return async (write) => {
      const pace = pacer("Writing", file.size, this.#turn.options);
      for await (const part of contentOf(this.#turn, plan, file)) {
        for (const piece of part instanceof Uint8Array ? [part] : piecesOf(part.source, part.offset, part.length)) {
          write(piece);
          await pace(piece.length);
        }
      }
    };
  }

  /** Of the model that is being replaced, and only what nothing else reads. The folder may have changed meanwhile. */
  async #removeOldData(plan: Plan): Promise<string[]> {
    if (!this.#mayHaveOldData()) return [];
    const stamp = stampOf(this.#path);
    const neighbours = await Neighbours.of(this.#path);
    if (stampOf(this.#path) !== stamp) return this.#removeOldData(plan);
    if (!neighbours.complete) return [];
    const used = new Set([...plan.files.map(({ name }) => name), ...(plan.missing ?? [])].map(normalize));
    const replaced = realPathOf(this.#path);
    const isReadByOthers = (path: string): boolean =>
      neighbours.readerOf(path) !== undefined ||
      inputsAt(path).some((input) => input.role !== "data" || input.ownerPath !== replaced);
    const obsolete = neighbours.replaced
      .filter(({ own, location }) => own && !used.has(normalize(location)))
      .map(({ location }) => this.#beside(location))
      .filter((path) => !isReadByOthers(path));
    for (const path of obsolete) this.#batch.removeAfterwards(path);
    return obsolete;
  }

  /** Loaders find spread data by its names, so it moves there once the replaced model has given them up. */
  async #takeUsualNames([model, ...data]: SavedFile[], freed: string[]): Promise<void> {
    const usual = await this.#plan([]);
    const moves = newDataOf(usual).map(({ name }, index) => ({ from: data[index]!.path, to: this.#beside(name) }));
    const { from, to } = moves[0]!;
    if (from === to) return;
    const done = (moved: boolean): void => {
      const warning = `The data files begin with ${quoted(from)}, since ${quoted(to)} or a later name is in use. transformers.js will not find them: remove the files in the way, and save again.`;
      if (!moved) return this.#options.onWarning?.(warning);
      model!.size = modelOf(usual).size;
      moves.forEach((move, index) => (data[index]!.path = move.to));
    };
    const neighbours = await Neighbours.of(this.#path);
    const isFree = (path: string): boolean =>
      freed.includes(path) || (!isTaken(path) && neighbours.readerOf(path) === undefined);
    if (!moves.every((move) => isFree(move.to))) return done(false);
    await this.#batch.moveAfterwards(moves, this.#path, this.#fill(usual, modelOf(usual)), done);
  }
}

export async function save(turn: Turn, path: string, options: BatchedSaveOptions): Promise<SavedFile[]> {
  const write = (batch: FileBatch): Promise<SavedFile[]> => new Saving(batch, turn, path, options).run();
  try {
    return await (options.batch ? write(options.batch) : writeTogether(write));
  } catch (error) {
    throw fileError("write", path, error);
  }
}
