// Runs two paired models on the same inputs, and compares their values.
import { OnnxsmithError, quoted } from "../../errors.js";
import type { TensorData } from "../../types.js";
import { typeOfInput } from "../inputs/given.js";
import { resultNamed } from "../runner.js";
import type { Results, Wanted } from "../runner.js";
import { cast, concat, sameItems, shapeText, slice, transpose } from "../tensors.js";
import type { Feeds, RunValue } from "../tensors.js";
import type { Chain } from "./chain.js";
import { permutationTo } from "./common_inputs.js";
import type { Batching } from "./common_inputs.js";
import type { Criteria } from "./criteria.js";
import { combineAll, compareValues, failed } from "./metrics.js";
import type { Tally } from "./metrics.js";
import { otherSide } from "./pairing.js";
import type { Both, Link, Pairing, Side } from "./pairing.js";

/** What one model gave: one set of results, or one for each of its single runs. */
export type Runs = Results[];

type Manner = Partial<Pick<Wanted, "optimize" | "probe">>;

/** The axis along which these pieces make up `whole`, if there is one. */
function joiningAxis(pieces: TensorData[], whole: TensorData): number | undefined {
  const axis = whole.shape.findIndex((size, index) => pieces.some((piece) => piece.shape[index] !== size));
  const without = (shape: number[]) => shape.map((size, index) => (index === axis ? 0 : size));
  return axis >= 0 && pieces.every((piece) => sameItems(without(piece.shape), without(whole.shape))) ? axis : undefined;
}

/** Joins what single runs gave. A value that has no batch axis stays in pieces, each of which must equal the whole. */
function joinLike(pieces: RunValue[], whole: RunValue): RunValue[] {
  if (pieces.length === 1) return pieces;
  if (Array.isArray(whole)) {
    if (!pieces.every((piece) => Array.isArray(piece) && piece.length === whole.length)) return [pieces.flat()];
    const itemsAt = (index: number) => (pieces as TensorData[][]).map((piece) => piece[index]!);
    const items = whole.map((item, index) => joinLike(itemsAt(index), item) as TensorData[]);
    return pieces.map((_, run) => items.map((joined) => joined[run] ?? joined[0]!));
  }
  const tensors = pieces.flat();
  const axis = joiningAxis(tensors, whole);
  return axis === undefined ? pieces : [concat(tensors, axis)];
}

export class Experiment {
  readonly chains: Both<Chain>;
  readonly pairing: Pairing;
  readonly batching: Batching | undefined;
  readonly optimize: boolean;
  readonly criteria: Criteria;

  constructor(
    chains: Both<Chain>,
    pairing: Pairing,
    batching: Batching | undefined,
    criteria: Criteria,
    optimize: boolean,
  ) {
    this.chains = chains;
    this.pairing = pairing;
    this.batching = batching;
    this.optimize = optimize;
    this.criteria = criteria;
  }

  /** How many runs the model without the batch needs for these inputs. */
  singleRuns(feeds: Feeds): number {
    if (!this.batching) return 1;
    const { axes, unit } = this.batching;
    const sizes = new Set([...axes].map(([name, axis]) => feeds.get(name)!.shape[axis]!));
    const [size = 0] = sizes;
    if (sizes.size === 1 && size > 0 && size % unit === 0) return size / unit;
    throw new OnnxsmithError(
      "SHAPE_MISMATCH",
      `A batch of ${[...sizes].join(" and ")} cannot be cut into runs of ${unit}.`,
    );
  }

  runLeader(feeds: Feeds, links: Link[], manner: Manner = {}): Promise<Runs> {
    const { leader, cutInputs } = this.pairing;
    return this.#run(leader, feeds, [...links, ...cutInputs], manner, (batch) => batch);
  }

  runFollower(feeds: Feeds, links: Link[], led: Runs, manner: Manner = {}): Promise<Runs> {
    const { leader, sharedInputs, cutInputs } = this.pairing;
    const follower = otherSide(leader);
    return this.#run(follower, feeds, links, manner, (batch) => {
      const known: Results = new Map([...led[0]!, ...batch]);
      const fed = new Map(batch);
      for (const link of [...sharedInputs, ...cutInputs]) {
        const value = this.#layOut(resultNamed(known, link[leader]), follower, link);
        if (!Array.isArray(value)) fed.set(link[follower], value);
      }
      return fed;
    });
  }

  async runBoth(feeds: Feeds, links: Both<Link[]>, probes?: Both<Wanted["probe"]>): Promise<Both<Runs>> {
    const [leader, follower] = [this.pairing.leader, otherSide(this.pairing.leader)];
    const led = await this.runLeader(feeds, links[leader], { probe: probes?.[leader] });
    return this.arrange(led, await this.runFollower(feeds, links[follower], led, { probe: probes?.[follower] }));
  }

  /** The original's outputs once more, for the trial that gave `runs`. */
  rerunOriginal(feeds: Feeds, runs: Both<Runs>, optimize: boolean): Promise<Runs> {
    const { leader, outputs } = this.pairing;
    return leader === "original"
      ? this.runLeader(feeds, outputs, { optimize })
      : this.runFollower(feeds, outputs, runs.edited, { optimize });
  }

  compareReruns(name: string, first: Runs, second: Runs): Tally {
    return combineAll(
      first.map((results, run) =>
        compareValues(resultNamed(results, name), resultNamed(second[run]!, name), this.criteria),
      ),
    );
  }

  arrange(led: Runs, followed: Runs): Both<Runs> {
    return this.pairing.leader === "original"
      ? { original: led, edited: followed }
      : { original: followed, edited: led };
  }

  /** The edited model's outputs under the original's names, and in its layout. */
  asOriginal(results: Results): Results {
    const { outputs } = this.pairing;
    return new Map(
      outputs.map((link) => [link.original, this.#layOut(resultNamed(results, link.edited), "original", link)]),
    );
  }

  compare(link: Link, runs: Both<Runs>): Tally {
    const original = runs.original.map((results) => resultNamed(results, link.original));
    const edited = runs.edited.map((results) => resultNamed(results, link.edited));
    const misfit = edited.flat().find((tensor) => link.perm && tensor.shape.length !== link.perm.length);
    if (misfit) return failed(`the map's order of axes does not fit the shape ${shapeText(misfit.shape)}`);
    const laidOut = edited.map((value) => this.#layOut(value, "original", link));
    const [expected, actual] = [joinLike(original, laidOut[0]!), joinLike(laidOut, original[0]!)];
    const output = this.pairing.outputs.includes(link) ? link.original : undefined;
    return combineAll(
      expected.flatMap((left) => actual.map((right) => compareValues(left, right, this.criteria, output))),
    );
  }

  #layOut(value: RunValue, side: Side, link: Link): RunValue {
    const perm = permutationTo(side, link);
    if (!perm) return value;
    if (Array.isArray(value)) return value.map((item) => transpose(item, perm));
    if (value.shape.length === perm.length) return transpose(value, perm);
    const message = `The map's order of axes for ${quoted(link.original)} does not fit the shape ${shapeText(value.shape)}.`;
    throw new OnnxsmithError("BAD_ARGUMENT", message);
  }

  async #run(
    side: Side,
    feeds: Feeds,
    links: Link[],
    manner: Manner,
    toOwnNames: (batch: Feeds) => Feeds,
  ): Promise<Runs> {
    const chain = this.chains[side];
    const namesOf = (twin: boolean) =>
      links.filter((link) => (side === "edited" && link.twin === true) === twin).map((link) => link[side]);
    const { probe, optimize = this.optimize && !probe } = manner;
    const wanted = { values: namesOf(false), twins: namesOf(true), optimize, seedRandom: true, round: true, probe };
    const count = this.batching?.single === side ? this.singleRuns(feeds) : 1;
    const runs: Runs = [];
    for (let run = 0; run < count; run++) {
      const fed = toOwnNames(count === 1 ? feeds : this.#itemOfBatch(feeds, run));
      const overridden = [...chain.overridable.values()].filter((input) => feeds.has(input.name));
      const typed = [...chain.inputs.values(), ...overridden].map((input) => {
        const dtype = typeOfInput(input);
        return [input.name, cast(resultNamed(fed, input.name) as TensorData, dtype)] as const;
      });
      runs.push(await chain.run(new Map(typed), wanted));
    }
    return runs;
  }

  #itemOfBatch(feeds: Feeds, index: number): Feeds {
    const { axes, unit } = this.batching!;
    const item = new Map(feeds);
    for (const [name, axis] of axes) item.set(name, slice(feeds.get(name)!, axis, index * unit, unit));
    return item;
  }
}
