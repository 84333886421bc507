// The inputs that suit both models. Where one has a batch and the other cannot take it, that one runs several times.
import { OnnxsmithError, quoted } from "../../errors.js";
import type { DeclaredDim, RuntimePort } from "../../results/runtime.js";
import { roleOfAxis } from "../inputs/roles.js";
import type { KnownSizes } from "../inputs/sizes.js";
import { inversePermutation, shapeText } from "../tensors.js";
import type { Chain } from "./chain.js";
import { otherSide } from "./pairing.js";
import type { Both, Link, Pairing, Side } from "./pairing.js";

/** Which model may run a batch while the other runs its items one by one. */
export type BatchRule = "either" | "edited" | "never";

export interface Batching {
  /** The model that runs several times, on `unit` items each. */
  single: Side;
  unit: number;
  /** By the leader's input. */
  axes: Map<string, number>;
}

export interface CommonInputs {
  /** Under the leader's names and in its layout, then the follower's extra ones. */
  inputs: RuntimePort[];
  known: Omit<KnownSizes, "shapes">;
  batching: Batching | undefined;
}

/** The order of axes that turns the other side's tensor into this side's. */
export function permutationTo(side: Side, { perm }: Link): number[] | undefined {
  return perm && side === "original" ? inversePermutation(perm) : perm;
}

function mismatch(link: Link, chains: Both<Chain>): OnnxsmithError {
  const [original, edited] = [chains.original.inputs.get(link.original)!, chains.edited.inputs.get(link.edited)!];
  const shapes = `${shapeText(original.dims ?? [])} in the original and ${shapeText(edited.dims ?? [])} in the edited model`;
  const advice = link.perm
    ? `, which the order ${link.perm.join(",")} does not explain.`
    : ". If it was transposed, give a map.";
  return new OnnxsmithError("UNSUPPORTED", `Input ${quoted(link.original)} has shape ${shapes}${advice}`);
}

/** The input of each model, both in the leader's layout. */
function alignedPorts(chains: Both<Chain>, leader: Side, link: Link): Both<RuntimePort> {
  const ports = {
    original: chains.original.inputs.get(link.original)!,
    edited: chains.edited.inputs.get(link.edited)!,
  };
  const follower = ports[otherSide(leader)];
  const perm = permutationTo(leader, link);
  const ranks = [ports.original.dims?.length, ports.edited.dims?.length, perm?.length];
  if (new Set(ranks.filter((rank) => rank !== undefined)).size > 1) throw mismatch(link, chains);
  const dims = follower.dims && perm ? perm.map((axis) => follower.dims![axis]!) : follower.dims;
  return { ...ports, [otherSide(leader)]: { ...follower, dims } };
}

/** The side whose fixed size on this axis divides the other's batch. */
function singleSideOn(ports: Both<RuntimePort>, axis: number, rule: BatchRule): Side | undefined {
  return (["original", "edited"] as const).find((side) => {
    const batched = ports[otherSide(side)];
    const [unit, batch] = [ports[side].dims?.[axis], batched.dims?.[axis]];
    if (typeof unit !== "number" || unit < 1 || batch === undefined || roleOfAxis(batched, axis) !== "batch")
      return false;
    if (typeof batch === "number") return batch > unit && batch % unit === 0;
    return rule === "either" || (rule === "edited" && side === "original");
  });
}

function findBatching(pairs: Map<string, Both<RuntimePort>>, rule: BatchRule): Batching | undefined {
  let batching: Batching | undefined;
  for (const [name, ports] of pairs) {
    for (let axis = 0; axis < (ports.original.dims?.length ?? 0) && !batching?.axes.has(name); axis++) {
      const single = singleSideOn(ports, axis, rule);
      if (!single) continue;
      const unit = ports[single].dims![axis] as number;
      batching ??= { single, unit, axes: new Map() };
      if (batching.single === single && batching.unit === unit) batching.axes.set(name, axis);
    }
  }
  return batching;
}

/** Another input whose size both models leave open is cut up too, if it has the batch's symbol. */
function addAxesBySymbol(batching: Batching, pairs: Map<string, Both<RuntimePort>>): void {
  const dimsOf = (name: string) => pairs.get(name)![otherSide(batching.single)].dims ?? [];
  const symbols = new Set([...batching.axes].map(([name, axis]) => dimsOf(name)[axis]));
  for (const name of pairs.keys()) {
    const axis = dimsOf(name).findIndex((size) => typeof size === "string" && symbols.has(size));
    if (axis >= 0 && !batching.axes.has(name)) batching.axes.set(name, axis);
  }
}

/** Undefined if they contradict each other. A size that only one fixes is noted in `symbols` for the other's symbol. */
function mergeDims(lead: DeclaredDim, follow: DeclaredDim, symbols: Map<string, number>): DeclaredDim | undefined {
  const fixed = [lead, follow].filter((size) => typeof size === "number");
  if (fixed.length === 2) return lead === follow ? lead : undefined;
  const symbol = [lead, follow].find((size) => typeof size === "string");
  if (fixed[0] !== undefined && symbol !== undefined) symbols.set(symbol, fixed[0]);
  return fixed[0] ?? symbol ?? null;
}

export function commonInputs(chains: Both<Chain>, pairing: Pairing, rule: BatchRule): CommonInputs {
  const { leader } = pairing;
  const links = new Map(pairing.sharedInputs.map((link) => [link[leader], link]));
  const pairs = new Map([...links].map(([name, link]) => [name, alignedPorts(chains, leader, link)]));
  const batching = pairing.cutInputs.length === 0 ? findBatching(pairs, rule) : undefined;
  if (batching) addAxesBySymbol(batching, pairs);
  const symbols = new Map<string, number>();
  const inputs = [...chains[leader].inputs.values()].map((input): RuntimePort => {
    const ports = pairs.get(input.name);
    if (!ports) return input;
    const follow = ports[otherSide(leader)];
    const dims = (input.dims ?? follow.dims)?.map((size, axis) => {
      if (batching?.axes.get(input.name) === axis) return ports[otherSide(batching.single)].dims![axis]!;
      const merged = mergeDims(size, follow.dims?.[axis] ?? null, symbols);
      if (merged === undefined) throw mismatch(links.get(input.name)!, chains);
      return merged;
    });
    // Numbers that are exact in float16 are exact in the wider type too, so both models get the very same.
    const dtype = follow.dtype === "float16" && input.dtype?.startsWith("float") ? follow.dtype : input.dtype;
    return { ...input, dtype, dims: dims ?? null, formulas: { ...follow.formulas, ...input.formulas } };
  });
  const known = { symbols, batchUnit: batching?.unit ?? 1, batchAxes: batching?.axes ?? new Map<string, number>() };
  return { inputs: [...inputs, ...pairing.extraInputs], known, batching };
}
