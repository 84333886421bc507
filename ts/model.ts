import { platform } from "#platform";
import { completeStep, type ExtractOptions, extractWithTrial } from "./compose/extract.js";
import { type Parts, previewSplit, splitModel, type SplitOptions } from "./compose/split.js";
import { loadScript } from "./core/modules.js";
import { planRequest } from "./core/plan.js";
import type { Turn } from "./core/protocol.js";
import { Queue } from "./core/queue.js";
import { type ModelFiles, presentFiles } from "./core/source.js";
import { OnnxsmithError } from "./errors.js";
import { OperationMethods } from "./generated/methods.js";
import type { Float16Result } from "./results/float16.js";
import type { SplitPreview } from "./results/split.js";
import type { InputValue } from "./runtime/inputs/options.js";
import type { Float16Options } from "./runtime/measure.js";
import type { QuantizeOptions, QuantizeReport } from "./runtime/quantize/quantize.js";
import type { RunOptions } from "./runtime/run.js";
import { applyRecipe, runUnrecorded } from "./session/calls.js";
import { releaseFiles } from "./session/files.js";
import { loadedBehind, type LoadedModel } from "./session/loaded.js";
import { saveToPath } from "./session/save.js";
import type { Session } from "./session/session.js";
import type {
  CallOptions,
  EditReport,
  History,
  NamedFiles,
  OperationOptions,
  Products,
  Recipe,
  RecipeStep,
  SavedFile,
  SaveOptions,
  TensorData,
} from "./types.js";

/** All that a query, a producer or a utility gives. The caller closes the models. */
export type Produced<Result = unknown> = Products<Result, Model>;

/** The models of a split, in running order. The caller closes these and `otherParts`. */
export type SplitParts = Parts<Model>;

type OneFileOptions = Omit<SaveOptions, "form" | "dataFile" | "maxDataSize">;

const forgotten = new FinalizationRegistry<Session>((session) => session.close());

/** An open model. Besides the methods here it has one for each operation. Its calls run one after another. */
export class Model extends OperationMethods<Model> {
  /** The name of the file that it came from. */
  readonly name: string;
  /** The size of that file. */
  readonly size: number;
  /** The data files that that file names, whether or not they were found. */
  readonly dataFiles: readonly string[];
  readonly #session: Session;
  readonly #loaded: LoadedModel;
  readonly #calls = new Queue();

  /** @internal */
  constructor(loaded: LoadedModel) {
    super();
    this.name = loaded.name;
    this.size = loaded.size;
    this.dataFiles = loaded.dataFiles;
    this.#loaded = loaded;
    this.#session = loaded.session;
    loadedBehind.set(this, loaded);
    forgotten.register(this, loaded.session, this);
  }

  /** The size of the core's memory for this model, as of the last call. */
  get heapBytes(): number {
    return this.#session.heapBytes;
  }

  /**
   * Applies all steps or none, as one entry of the history, and reports on each.
   * Pass a recipe file's text as it is: JSON.parse would round its large integers.
   */
  apply(recipe: Recipe | string, options: OperationOptions = {}): Promise<EditReport[]> {
    return this.#calls.run(() => applyRecipe(this.#session, recipe, options));
  }

  /** Runs a query or a producer by name, and gives all that it made. */
  produce<Result = unknown>(
    name: string,
    args: object = {},
    options: OperationOptions = {},
  ): Promise<Produced<Result>> {
    return this.#calls.run(async () =>
      withModels(await runUnrecorded<Result>(this.#session, "query", name, args, options)),
    );
  }

  /** Runs a query by name. */
  async query<Result = unknown>(name: string, args: object = {}, options: OperationOptions = {}): Promise<Result> {
    const { result, models } = await this.produce<Result>(name, args, options);
    for (const model of models) model.close();
    return result;
  }

  /** Resolves to false if there is nothing to undo. */
  undo(): Promise<boolean> {
    return this.#calls.run(() => this.#session.takeTurn({}, (turn) => turn.send("undo", {})));
  }

  /** Resolves to false if there is nothing to redo. */
  redo(): Promise<boolean> {
    return this.#calls.run(() => this.#session.takeTurn({}, (turn) => turn.send("redo", {})));
  }

  /** The edits that are in effect. It may hold bigints: write it with `stringifyJson`. */
  recipe(): Promise<Recipe> {
    return this.#calls.run(() => this.#session.takeTurn({}, (turn) => turn.send("recipe", {})));
  }

  history(): Promise<History> {
    return this.#calls.run(() => this.#session.takeTurn({}, (turn) => turn.send("history", {})));
  }

  /** An independent model with this one's present content and no history. The weights are not copied. */
  async copy(options: CallOptions = {}): Promise<Model> {
    return new Model(await this.#calls.run(() => this.#loaded.copy(options)));
  }

  /**
   * Rejects with NEW_ERRORS, as a save would, if the edits added an error. Its `details.problems` lists them. With
   * `maxDataSize` it also rejects where a save under that limit would.
   */
  async checkEdits(options: CallOptions & Pick<SaveOptions, "maxDataSize" | "force"> = {}): Promise<void> {
    const check = async (turn: Turn): Promise<void> => {
      if (!options.force) await turn.send("checkEdits", {});
      if (options.maxDataSize !== undefined) await turn.send("plan", planRequest(this.name, options));
    };
    await this.#calls.run(() => this.#session.takeTurn(options, check));
  }

  /**
   * Gives the model data files in place of missing or wrong ones, and resolves to the locations that got one. The edits
   * are made again on the new data, and the history stays. If one of them is refused there, nothing changes.
   */
  replaceDataFiles(files: NamedFiles, options: CallOptions = {}): Promise<string[]> {
    return this.#calls.run(() => this.#loaded.replaceDataFiles(files, options));
  }

  /**
   * Adds to a step what only a trial run can find: the types at the cut of an `extract`. Any other step comes back as it
   * is. `apply` itself never runs the model.
   */
  completeStep(step: RecipeStep, options: OperationOptions = {}): Promise<{ step: RecipeStep; warnings: string[] }> {
    return completeStep(this, step, options);
  }

  /**
   * Runs the model in ONNX Runtime, and gives its outputs by name. Inputs that are not given are generated. The items of
   * a sequence are `name[0]`, `name[1]`, ... The runtime's session is kept until the model changes or closes.
   */
  async run(inputs: Record<string, InputValue> = {}, options: RunOptions = {}): Promise<Record<string, TensorData>> {
    const state = await this.#calls.run(() => this.#session.state);
    return (await loadScript("run", import("./runtime/run.js"))).runModel(this, state, inputs, options);
  }

  /** Converts float32 weights and arithmetic to float16. With `samples`, it first measures what float16 cannot hold. */
  override async convertToFloat16(
    args: Float16Options = {},
    options: OperationOptions = {},
  ): Promise<EditReport & Float16Result> {
    const { samples, image, sampleRate, sampleInput, ...own } = args;
    if ([samples, image, sampleRate, sampleInput].every((given) => given === undefined))
      return super.convertToFloat16(own, options);
    return (await loadScript("measure", import("./runtime/measure.js"))).convertWithSamples(this, args, options);
  }

  /** Shrinks the weights to 4 or 8 bits. With `samples`, it first measures the model, and can keep a stated quality. */
  override async quantize(args: QuantizeOptions = {}, options: OperationOptions = {}): Promise<QuantizeReport> {
    const { samples, image, sampleRate, sampleInput, minSnr, ...own } = args;
    if ([samples, image, sampleRate, sampleInput, minSnr].every((given) => given === undefined))
      return super.quantize(own, options);
    return (await loadScript("quantize", import("./runtime/quantize/quantize.js"))).quantizeWithSamples(
      this,
      args,
      options,
    );
  }

  /** Keeps only the part between some inputs and outputs. A trial run finds types at the cut that inference cannot. */
  override extract(args: ExtractOptions = {}, options: OperationOptions = {}): Promise<EditReport> {
    return extractWithTrial(this, args, options);
  }

  /** Cuts the model into open models that run one after another. This model stays as it is. */
  override split(args: SplitOptions = {}, options: OperationOptions = {}): Promise<SplitParts> {
    return splitModel<Model>(this, args, options);
  }

  /** Says which nodes `split` would put in which part. It makes no model and no trial run. */
  previewSplit(args: SplitOptions, options: OperationOptions = {}): Promise<SplitPreview> {
    return previewSplit(this, args, options);
  }

  /**
   * In Node, writes the model and its data file atomically. `path` may be the model's own source.
   * The extensions .json, .onnxtxt and .txtpb choose a text format.
   */
  save(path: string, options: SaveOptions = {}): Promise<SavedFile[]> {
    return this.#saving(options, (model, settled) => saveToPath(model.#loaded, path, settled));
  }

  /**
   * The model file, then its data files, unless `graphOnly`. In a browser they are slices of the source, and take no
   * memory.
   */
  toFiles(options: SaveOptions & { name?: string | undefined; graphOnly?: boolean | undefined } = {}): Promise<File[]> {
    return this.#exporting(options.name ?? this.name, options, async (files) => {
      const present = presentFiles(files).slice(0, options.graphOnly ? 1 : undefined);
      return Promise.all(
        present.map(async ({ name, source }) => new File([await platform.toBlob(source, options)], name)),
      );
    });
  }

  /** The model as one file. */
  toBlob(options: OneFileOptions = {}): Promise<Blob> {
    return this.#exporting(this.name, { ...options, form: "single" }, ({ source }) => platform.toBlob(source, options));
  }

  /** The model as one file. */
  toBytes(options: OneFileOptions = {}): Promise<Uint8Array<ArrayBuffer>> {
    return this.#exporting(this.name, { ...options, form: "single" }, ({ source }) =>
      platform.toBytes(source, options),
    );
  }

  /** @internal */
  snapshot(options: CallOptions): Promise<ModelFiles> {
    return this.#calls.run(() => this.#loaded.snapshot(options));
  }

  /** Frees its memory and files. Calls that have not finished reject with CLOSED. */
  close(): void {
    forgotten.unregister(this);
    this.#session.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #exporting<Result>(
    name: string,
    options: SaveOptions,
    convert: (files: ModelFiles) => Promise<Result>,
  ): Promise<Result> {
    return this.#saving(options, async (model, settled) => {
      const files = await model.#loaded.freeze(name, planRequest(name, settled), settled);
      try {
        return await convert(files);
      } finally {
        releaseFiles(files);
      }
    });
  }

  /** Gives `write` this model, or a copy with the edits that the options ask for. */
  #saving<Result>(
    options: SaveOptions,
    write: (model: Model, options: SaveOptions) => Promise<Result>,
  ): Promise<Result> {
    const shapesData = options.dataFile !== undefined || options.maxDataSize !== undefined;
    const { form = shapesData ? "external" : "auto", signal, onProgress } = options;
    const steps = (["simplify", "inferShapes"] as const).filter((op) => options[op]).map((op) => ({ op }));
    return this.#calls.run(async () => {
      if (shapesData && (form === "single" || form === "keep")) {
        throw new OnnxsmithError(
          "BAD_ARGUMENT",
          `The form "${form}" writes no data file, so none can be named or limited.`,
        );
      }
      if (steps.length === 0) return write(this, { ...options, form });
      const copy = new Model(await this.#loaded.copy(options, options.force));
      try {
        await copy.apply({ version: 1, steps }, { signal, onProgress });
        return await write(copy, { ...options, form });
      } finally {
        copy.close();
      }
    });
  }
}

/** @internal */
export function withModels<Result>(products: Products<Result, LoadedModel>): Produced<Result> {
  return { ...products, models: products.models.map((loaded) => new Model(loaded)) };
}
