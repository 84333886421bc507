// The user's samples as inputs of one model. Only one is in memory at a time.
import { isFileInput } from "../../core/inputs.js";
import { OnnxsmithError, quoted, throwIfCancelled } from "../../errors.js";
import type { RuntimeInterface, RuntimePort } from "../../results/runtime.js";
import type { CallOptions } from "../../types.js";
import { findInput, toFeeds } from "../inputs/given.js";
import type { InputOptions, InputValue } from "../inputs/options.js";
import { isSampleRate, symbolAt } from "../inputs/roles.js";
import { nameList, naming } from "../messages.js";
import { readNpy, readNpz } from "../npz.js";
import { hasNaN } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import { dropStrays, inputOfArray } from "./arrays.js";
import { formatOf, listSamples, readFile } from "./files.js";
import type { NamedSample } from "./files.js";
import { imageAsInput, imageFitness } from "./image.js";
import { readJpeg } from "./jpeg.js";
import { badOption, checkSampleOptions } from "./options.js";
import type { SampleOptions } from "./options.js";
import { readPng } from "./png.js";
import { soundAsInput, soundFitness } from "./sound.js";

export type SamplePorts = Pick<RuntimeInterface, "inputs" | "overridable">;
type Options = SampleOptions & InputOptions & CallOptions;
type Arrays = [string, InputValue][];

const DEFAULT_SAMPLE_RATE = 16000;

export class SampleSet {
  readonly #samples: NamedSample[];
  readonly #ports: RuntimePort[];
  /** The inputs that are left for a sample to give. */
  readonly #open: RuntimePort[];
  readonly #given: Feeds;
  readonly #options: Options;
  readonly #warned = new Set<string>();
  readonly #warn = (text: string): void => {
    if (!this.#warned.has(text)) this.#options.onWarning?.(text);
    this.#warned.add(text);
  };

  private constructor(ports: SamplePorts, given: Feeds, options: Options, most: number) {
    this.#ports = [...ports.inputs, ...ports.overridable];
    this.#open = ports.inputs.filter((input) => !given.has(input.name));
    this.#given = given;
    this.#options = options;
    this.#samples = listSamples(options.samples!, this.#warn).slice(0, most);
  }

  /** Nothing if the options have no samples. What is `given` goes into every run, whatever the sample holds. */
  static open(ports: SamplePorts, given: Feeds, options: Options, most = Infinity): SampleSet | undefined {
    checkSampleOptions(options);
    return options.samples === undefined ? undefined : new SampleSet(ports, given, options, most);
  }

  /** For a caller who has not yet checked its `inputs`. */
  static withInputs(ports: SamplePorts, options: Options & { inputs?: Record<string, InputValue> }): SampleSet {
    const given = toFeeds([...ports.inputs, ...ports.overridable], options.inputs ?? {});
    return SampleSet.open(ports, given, { ...options, samples: options.samples ?? [] })!;
  }

  get size(): number {
    return this.#samples.length;
  }

  /** An input that a sample lacks is left out. */
  async *read(): AsyncGenerator<{ name: string; feeds: Feeds }> {
    for (const { name, sample } of this.#samples) {
      throwIfCancelled(this.#options.signal);
      const content = isFileInput(sample) ? await readFile(sample, name) : Object.entries(sample);
      const feeds = await naming(name, async () =>
        this.#toFeeds(content instanceof Uint8Array ? await this.#decode(content) : content),
      );
      yield { name, feeds };
    }
  }

  async #decode(bytes: Uint8Array): Promise<Arrays> {
    const format = formatOf(bytes);
    if (format === "npz") return Object.entries(await readNpz(bytes));
    if (format === "npy") return [[this.#inputFor("array", () => 1).name, await readNpy(bytes)]];
    if (format === "wav") {
      const input = this.#inputFor("sound", soundFitness);
      const rate = this.#options.sampleRate ?? DEFAULT_SAMPLE_RATE;
      const rates = this.#open.filter(isSampleRate).map(({ name }): Arrays[number] => [name, rate]);
      return [[input.name, await soundAsInput(bytes, input, rate, this.#warn)], ...rates];
    }
    const input = this.#inputFor("picture", imageFitness);
    const picture = await (format === "png" ? readPng : readJpeg)(bytes);
    return [[input.name, imageAsInput(picture, input, this.#options.image ?? {})]];
  }

  /** The one that suits best, with the sizes that the user has set. A `fitness` of 0 rules an input out. */
  #inputFor(what: string, fitness: (input: RuntimePort) => number): RuntimePort {
    const { sampleInput } = this.#options;
    if (sampleInput !== undefined) return this.#sized(findInput(this.#ports, sampleInput, "the sample input"));
    const best = this.#open.reduce((most, input) => Math.max(most, fitness(input)), 0);
    const fitting = this.#open.filter((input) => best > 0 && fitness(input) === best);
    if (fitting.length === 1) return this.#sized(fitting[0]!);
    if (fitting.length > 1) {
      const names = nameList(fitting.map((input) => input.name));
      throw new OnnxsmithError("AMBIGUOUS", `The ${what} could be for any of ${names}. Name one as the sample input.`);
    }
    const inputs = this.#open
      .map((input) => `${quoted(input.name)} (${input.type})`)
      .slice(0, 8)
      .join(", ");
    throw badOption(
      `No input takes a ${what} as it is: the model has ${inputs || "none left to feed"}. ` +
        "Prepare the inputs as the model expects them, and save them as .npz files.",
    );
  }

  #sized(input: RuntimePort): RuntimePort {
    const { shapes = {}, sizes = {} } = this.#options;
    const shape = new Map(Object.entries(shapes)).get(input.name);
    if (shape) return { ...input, dims: [...shape] };
    const sizeOf = (axis: number) => [new Map(Object.entries(sizes)).get(symbolAt(input, axis) ?? "")].flat()[0];
    return { ...input, dims: input.dims?.map((size, axis) => sizeOf(axis) ?? size) ?? null };
  }

  #toFeeds(entries: Arrays): Feeds {
    if (entries.length === 0) throw new OnnxsmithError("BAD_VALUE", "It holds no arrays.");
    const required = this.#open.map((input) => input.name);
    const names = { required, allowed: new Set(this.#ports.map((input) => input.name)) };
    const arrays = new Map(entries.map(([name, value]) => [inputOfArray(name, names), value]));
    dropStrays(arrays, names, this.#warn);
    for (const name of this.#given.keys()) arrays.delete(name);
    const feeds = toFeeds(this.#ports, Object.fromEntries(arrays));
    for (const [name, tensor] of feeds) {
      if (hasNaN(tensor)) throw new OnnxsmithError("BAD_VALUE", `Input ${quoted(name)} holds NaN.`);
    }
    const missing = required.filter((name) => !feeds.has(name));
    if (missing.length > 0) this.#warn(`Generated, where a sample lacks them: ${nameList(missing)}.`);
    return new Map([...feeds, ...this.#given]);
  }
}
