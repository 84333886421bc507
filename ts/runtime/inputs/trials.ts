// Finds inputs that a model runs on: first any, and then others that differ from them as much as the model allows.
import { OnnxsmithError } from "../../errors.js";
import type { RuntimePort } from "../../results/runtime.js";
import { RunFailure } from "../engine/failures.js";
import { shapesText } from "../messages.js";
import { elementCount, isFloat } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import type { InputOptions } from "./options.js";
import { firstPlans, variationsOf, shapesFor } from "./sizes.js";
import type { InputShapes, KnownSizes, SizePlan } from "./sizes.js";
import { generateInput } from "./values.js";
import type { ValueStyle } from "./values.js";

export interface TrialSetting<Result> {
  inputs: RuntimePort[];
  given: Feeds;
  options: InputOptions;
  /** What another model settles. */
  known?: Omit<KnownSizes, "shapes">;
  run(feeds: Feeds): Promise<Result>;
  /** A result that is not useful, such as NaNs, is given only if other values do no better. */
  isUseful(result: Result): boolean;
}

export interface Trial<Result> {
  feeds: Feeds;
  result: Result;
}

interface Candidate {
  plan: SizePlan;
  style: ValueStyle;
}

/** No guess makes inputs larger than this, unless it is the first. */
const MOST_GUESSED_ELEMENTS = 1 << 25;
const MOST_ELEMENTS = 1 << 29;
/** The runtime must start again after a crash, such as an integer division by zero. */
const MOST_CRASHES = 3;

const totalElements = (shapes: InputShapes) =>
  [...shapes.values()].reduce((sum, shape) => sum + elementCount(shape), 0);

export class TrialSearch<Result> {
  readonly #setting: TrialSetting<Result>;
  readonly #generated: RuntimePort[];
  #working: Candidate | undefined;
  #trial = 0;

  constructor(setting: TrialSetting<Result>) {
    this.#setting = setting;
    this.#generated = setting.inputs.filter((input) => !setting.given.has(input.name));
  }

  /** Whether another trial would have other inputs. */
  get varies(): boolean {
    return this.#generated.length > 0;
  }

  async next(): Promise<Trial<Result>> {
    const tried = new Set<string>();
    let failure: { error: RunFailure; shapes: InputShapes } | undefined;
    let useless: (Trial<Result> & { candidate: Candidate }) | undefined;
    let crashes = 0;
    for (const candidate of this.#candidates()) {
      if (useless && candidate.style === useless.candidate.style) continue;
      const shapes = this.#shapesFor(candidate.plan, tried.size === 0);
      const key = shapes && JSON.stringify([candidate.style, ...shapes.values()]);
      if (!key || tried.has(key)) continue;
      tried.add(key);
      const feeds = this.#feedsFor(shapes, candidate.style);
      try {
        const result = await this.#setting.run(feeds);
        if (this.#setting.isUseful(result)) return this.#accept({ feeds, result, candidate });
        if (useless) break;
        useless = { feeds, result, candidate };
      } catch (error) {
        if (!(error instanceof RunFailure) || !this.varies) throw error;
        failure ??= { error, shapes };
        if (error.crashed && ++crashes === MOST_CRASHES) break;
      }
    }
    if (useless) return this.#accept(useless);
    throw new RunFailure(
      `No generated inputs were found that the model runs on: give inputs, sizes or ranges. ` +
        `With ${shapesText(failure!.shapes)}: ${failure!.error.message}`,
    );
  }

  #accept({ feeds, result, candidate }: Trial<Result> & { candidate: Candidate }): Trial<Result> {
    this.#working ??= candidate;
    this.#trial++;
    return { feeds, result };
  }

  #candidates(): Candidate[] {
    const inStyle = (style: ValueStyle, plans: SizePlan[]) => plans.map((plan) => ({ plan, style }));
    if (this.#working) {
      const { plan, style } = this.#working;
      const wideFirst = (plans: SizePlan[]) => [...inStyle("wide", plans), ...inStyle(style, plans)];
      const atBatch = (batch: number) => wideFirst(variationsOf({ ...plan, batch }, this.#trial));
      return [...atBatch(this.#trial + 1), ...atBatch(plan.batch), this.#working];
    }
    const plans = firstPlans(this.#setting.inputs);
    if (!this.varies) return inStyle("usual", plans.slice(0, 1));
    const integers = this.#generated.some((input) => !isFloat(input.dtype ?? ""));
    const likeliest = plans.slice(0, 2);
    return [
      ...inStyle("usual", likeliest),
      ...inStyle(integers ? "ones" : "wide", likeliest),
      ...inStyle("usual", plans),
      ...inStyle("wide", likeliest),
    ];
  }

  #shapesFor(plan: SizePlan, first: boolean): InputShapes | undefined {
    const { inputs, given, options, known } = this.#setting;
    const symbols = new Map(known?.symbols);
    for (const [symbol, size] of Object.entries(options.sizes ?? {})) {
      const sizes = [size].flat();
      if (sizes.length > 0) symbols.set(symbol, sizes[this.#trial % sizes.length]!);
    }
    const fixed = new Map(Object.entries(options.shapes ?? {}).map(([name, shape]) => [name, [...shape]]));
    for (const [name, tensor] of given) fixed.set(name, tensor.shape);
    const shapes = shapesFor(inputs, plan, { batchUnit: 1, batchAxes: new Map(), ...known, symbols, shapes: fixed });
    const elements = totalElements(shapes);
    if (first && elements > MOST_ELEMENTS) {
      throw new OnnxsmithError("LIMIT", `The inputs are too large to run: ${shapesText(shapes)}.`);
    }
    return first || elements <= MOST_GUESSED_ELEMENTS || plan === this.#working?.plan ? shapes : undefined;
  }

  #feedsFor(shapes: InputShapes, style: ValueStyle): Feeds {
    const { given, options } = this.#setting;
    const feeds = new Map(given);
    for (const input of this.#generated) {
      const range = new Map(Object.entries(options.ranges ?? {})).get(input.name);
      const choice = { style, seed: options.seed ?? 0, trial: this.#trial, range };
      feeds.set(input.name, generateInput(input, shapes.get(input.name)!, choice));
    }
    return feeds;
  }
}
