// Which input and output of one model is which of the other: by the user's map, by name, and at last by position.
import { OnnxsmithError, quoted } from "../../errors.js";
import type { RuntimePort } from "../../results/runtime.js";
import { nameList } from "../messages.js";
import type { Chain } from "./chain.js";

export type Side = "original" | "edited";
export type Both<Item> = Record<Side, Item>;

export const otherSide = (side: Side): Side => (side === "original" ? "edited" : "original");
export const SIDE_NAMES: Both<string> = { original: "the original", edited: "the edited model" };

/**
 * By a name in the original: the name in the edited model, or that and `perm`, where the edited model's tensor is the
 * original's transposed by `perm`.
 */
export type ValueMap = Record<string, string | { name?: string; perm?: readonly number[] }>;

export interface Link extends Both<string> {
  perm?: number[];
  /** The edited model's value is the original's dequantized twin. */
  twin?: boolean;
}

export interface Pairing {
  /** Runs first, on the generated inputs. After a cut, its inner values are the other's inputs. */
  leader: Side;
  sharedInputs: Link[];
  cutInputs: Link[];
  /** Inputs of the follower that the leader has nothing for. */
  extraInputs: RuntimePort[];
  /** Inputs that only the original takes, and whose value in the edited model is not known. */
  lostInputs: string[];
  outputs: Link[];
  /** By name in the original: every value that is renamed or transposed. */
  mapped: Map<string, Link>;
  notes: string[];
}

export const SIDES = ["original", "edited"] as const;

async function linksFromMap(chains: Both<Chain>, map: ValueMap): Promise<Link[]> {
  const links = Object.entries(map).map(([original, target]): Link => {
    const { name = original, perm } = typeof target === "string" ? { name: target, perm: undefined } : target;
    if (perm && !perm.every((_, axis) => perm.includes(axis))) {
      throw new OnnxsmithError(
        "BAD_ARGUMENT",
        `${perm.join(",")}, in the map for ${quoted(original)}, is no order of axes.`,
      );
    }
    return { original, edited: name, ...(perm && { perm: [...perm] }) };
  });
  for (const link of links) {
    for (const side of SIDES) {
      if (chains[side].inputs.has(link[side]) || (await chains[side].has(link[side]))) continue;
      throw new OnnxsmithError(
        "NOT_FOUND",
        `The map names ${quoted(link[side])}, which ${SIDE_NAMES[side]} does not have.`,
      );
    }
  }
  return links;
}

class Matcher {
  readonly notes: string[] = [];
  readonly mapped: Link[];
  readonly #chains: Both<Chain>;

  constructor(chains: Both<Chain>, mapped: Link[]) {
    this.#chains = chains;
    this.mapped = mapped;
  }

  /** Links each of the ports to the other model's port or inner value, and returns the ports that have neither. */
  async match(
    kind: "inputs" | "outputs",
    settled: string[] = [],
  ): Promise<{ links: Link[]; left: Both<RuntimePort[]> }> {
    const links = new Map<string, Link>();
    const left: Both<RuntimePort[]> = { original: [], edited: [] };
    for (const side of SIDES) {
      const other = otherSide(side);
      for (const port of this.#chains[side][kind].values()) {
        if (side === "original" && settled.includes(port.name)) continue;
        const link = this.#linkFor(side, port.name);
        const found =
          link && (this.#chains[other][kind].has(link[other]) || (await this.#chains[other].has(link[other])));
        if (found) links.set(JSON.stringify(link), link);
        else left[side].push(port);
      }
    }
    if (left.original.length !== left.edited.length) return { links: [...links.values()], left };
    const renamed = left.original.map((port, index) => ({ original: port.name, edited: left.edited[index]!.name }));
    if (renamed.length > 0) {
      const [from, to] = SIDES.map((side) => nameList(renamed.map((link) => link[side])));
      this.notes.push(`Paired the ${kind} by position: ${from} with ${to}.`);
    }
    this.mapped.push(...renamed);
    return { links: [...links.values(), ...renamed], left: { original: [], edited: [] } };
  }

  #linkFor(side: Side, name: string): Link | undefined {
    const link = this.mapped.find((candidate) => candidate[side] === name);
    if (link) return link;
    const taken = this.mapped.some((candidate) => candidate[otherSide(side)] === name);
    return taken ? undefined : { original: name, edited: name };
  }
}

const portList = (ports: RuntimePort[]) => nameList(ports.map((port) => port.name));
const cannotPair = (reason: string) => new OnnxsmithError("UNSUPPORTED", reason);

async function pairInputs(chains: Both<Chain>, matcher: Matcher, frozen: string[]) {
  const { links, left } = await matcher.match("inputs", frozen);
  if (frozen.length > 0)
    matcher.notes.push(`Fed the original with what the edited model has frozen: ${nameList(frozen)}.`);
  const innerOf = (side: Side) => links.filter((link) => !chains[side].inputs.has(link[side]));
  const leader: Side = innerOf("edited").length > 0 ? "edited" : "original";
  const follower = otherSide(leader);
  if (innerOf(follower).length > 0) throw cannotPair("Each model takes as an input a value that the other computes.");
  const cutInputs = innerOf(leader);
  if (cutInputs.length > 0) {
    const names = nameList(cutInputs.map((link) => link[follower]));
    matcher.notes.push(`Fed ${names} with what ${SIDE_NAMES[leader]} computes there.`);
  } else if (left.original.length > 0 && left.edited.length > 0) {
    throw cannotPair(
      `The inputs ${portList(left.original)} cannot be paired with ${portList(left.edited)}: give a map.`,
    );
  }
  for (const side of cutInputs.length > 0 ? [follower] : SIDES) {
    if (left[side].length > 0) matcher.notes.push(`Only ${SIDE_NAMES[side]} takes ${portList(left[side])}.`);
  }
  const sharedInputs = links.filter((link) => !cutInputs.includes(link));
  const lostInputs = cutInputs.length > 0 ? [] : left.original.map((port) => port.name);
  return { leader, sharedInputs, cutInputs, extraInputs: left[follower], lostInputs };
}

async function pairOutputs(matcher: Matcher): Promise<Link[]> {
  const { links, left } = await matcher.match("outputs");
  if (links.length === 0) {
    throw cannotPair(
      `The outputs ${portList(left.original)} cannot be paired with ${portList(left.edited)}: give a map.`,
    );
  }
  for (const side of SIDES) {
    if (left[side].length > 0)
      matcher.notes.push(`Not compared, as only ${SIDE_NAMES[side]} has them: ${portList(left[side])}.`);
  }
  return links;
}

export async function pairModels(chains: Both<Chain>, map: ValueMap, frozen: string[]): Promise<Pairing> {
  for (const side of SIDES) {
    const late = chains[side].madeTooLate();
    if (late !== undefined)
      throw cannotPair(`The parts are not in running order: ${quoted(late)} is read before it is made.`);
  }
  const matcher = new Matcher(chains, await linksFromMap(chains, map));
  const inputs = await pairInputs(chains, matcher, frozen);
  const outputs = await pairOutputs(matcher);
  const mapped = new Map(matcher.mapped.map((link) => [link.original, link]));
  return { ...inputs, outputs, mapped, notes: matcher.notes };
}
