// Models that run one after another, seen as one. An input reads the nearest earlier output of its name.
import type { EditableModel } from "../../editable.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { RuntimeInterface, RuntimePort, RuntimeValues } from "../../results/runtime.js";
import type { Engine } from "../engine/engine.js";
import { typeOfInput } from "../inputs/given.js";
import { resultNamed, Runner } from "../runner.js";
import type { Results, Wanted } from "../runner.js";
import type { Feeds } from "../tensors.js";

interface Inner extends Omit<RuntimeValues, "constants"> {
  /** The last part that computes or holds each value. */
  owners: Map<string, Runner>;
}

const byName = <Item extends { name: string }>(items: Item[]) => new Map(items.map((item) => [item.name, item]));

export class Chain {
  /** Those that no earlier part makes. */
  readonly inputs = new Map<string, RuntimePort>();
  /** Those that no later part reads. */
  readonly outputs = new Map<string, RuntimePort>();
  /** Inputs with a default. */
  readonly overridable = new Map<string, RuntimePort>();
  readonly engine: Engine;
  readonly #parts: Runner[];
  readonly #makers = new Map<string, Runner>();
  /** For each part, the outputs that later parts read. */
  readonly #passedOn = new Map<Runner, Set<string>>();
  #inner: Promise<Inner> | undefined;

  private constructor(parts: Runner[], engine: Engine) {
    this.engine = engine;
    this.#parts = parts;
    for (const part of parts) {
      this.#passedOn.set(part, new Set());
      for (const input of part.ports.inputs) {
        const maker = this.#makers.get(input.name);
        if (maker) this.#passedOn.get(maker)!.add(input.name);
        else if (!this.inputs.has(input.name)) this.inputs.set(input.name, input);
        this.outputs.delete(input.name);
      }
      for (const input of part.ports.overridable) this.overridable.set(input.name, input);
      for (const output of part.ports.outputs) {
        this.#makers.set(output.name, part);
        this.outputs.set(output.name, output);
      }
    }
  }

  static async of(models: readonly EditableModel[], engine: Engine): Promise<Chain> {
    const parts: Runner[] = [];
    for (const model of models) parts.push(await Runner.of(model, engine.options, engine.lifetime));
    return new Chain(parts, engine);
  }

  get models(): EditableModel[] {
    return this.#parts.map((part) => part.model);
  }

  get notes(): string[] {
    return this.#parts.flatMap((part) => part.notes);
  }

  get float16(): RuntimeInterface["float16"] {
    return (
      (["computed", "stored"] as const).find((use) => this.#parts.some((part) => part.ports.float16 === use)) ?? "none"
    );
  }

  /** The part that has a constant of this name. */
  async holderOf(name: string): Promise<EditableModel | undefined> {
    for (const part of this.#parts)
      if ((await part.inner(this.engine.options)).constants.includes(name)) return part.model;
    return undefined;
  }

  /** Whether a run can return it. */
  async has(name: string): Promise<boolean> {
    return this.#makers.has(name) || (await this.inner()).owners.has(name);
  }

  /** An input that a later part makes, which means that the parts are out of order. */
  madeTooLate(): string | undefined {
    const passesThrough = (name: string) => byName(this.#makers.get(name)!.ports.inputs).has(name);
    const first = this.#parts[0];
    return [...this.inputs.keys()].find((name) => (this.#makers.get(name) ?? first) !== first && !passesThrough(name));
  }

  async run(feeds: Feeds, wanted: Wanted): Promise<Results> {
    const names = [...wanted.values, ...(wanted.twins ?? [])];
    const inner = names.every((name) => this.#makers.has(name)) ? undefined : await this.inner();
    const results: Results = new Map(feeds);
    for (const part of this.#parts) {
      const isOwn = (name: string) => (this.#makers.get(name) ?? inner?.owners.get(name)) === part;
      const values = [...new Set([...this.#passedOn.get(part)!, ...wanted.values.filter(isOwn)])];
      const twins = wanted.twins?.filter(isOwn) ?? [];
      if (values.length + twins.length === 0 && !wanted.probe) continue;
      const made = await part.run(this.engine, this.#feedsFor(part, results, feeds), { ...wanted, values, twins });
      for (const [name, value] of made) results.set(name, value);
    }
    return results;
  }

  #feedsFor(part: Runner, known: Results, given: Feeds): Feeds {
    const defaults = new Set(part.ports.overridable.map((input) => input.name));
    const feeds: Feeds = new Map([...given].filter(([name]) => defaults.has(name)));
    for (const input of part.ports.inputs) {
      typeOfInput(input);
      const value = resultNamed(known, input.name);
      if (Array.isArray(value))
        throw new OnnxsmithError("TYPE_MISMATCH", `Input ${quoted(input.name)} gets a sequence.`);
      feeds.set(input.name, value);
    }
    return feeds;
  }

  inner(): Promise<Inner> {
    return (this.#inner ??= (async () => {
      const owners = new Map<string, Runner>();
      const all: RuntimeValues[] = [];
      for (const part of this.#parts) {
        const own = await part.inner(this.engine.options);
        for (const name of [...own.constants, ...own.values.map((value) => value.name)]) owners.set(name, part);
        all.push(own);
      }
      const values = [...byName(all.flatMap((own) => own.values)).values()];
      return { values, steps: all.flatMap((own) => own.steps), owners };
    })());
  }
}
