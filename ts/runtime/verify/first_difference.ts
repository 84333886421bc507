// Which inner value to blame. A name may pass to another tensor in a sound edit, as when two nodes are fused, so a value
// that differs from its namesake is not yet at fault.
import type { RuntimeValues } from "../../results/runtime.js";
import type { ValueComparison } from "../../results/verify.js";
import { elementsOf, isFloat } from "../tensors.js";
import type { RunValue } from "../tensors.js";
import type { Both } from "./pairing.js";

/** Enough of a tensor to know it again under another name. */
export interface Sketch {
  shape: string;
  elements: number[];
}

const SKETCHED_ELEMENTS = 61;
const SKETCH_TOLERANCE = 1e-2;

/** Nothing for a tensor of equal elements, which could be anyone's. */
export function sketchOf(value: RunValue | undefined): Sketch | undefined {
  if (!value || Array.isArray(value) || value.dtype === "string") return undefined;
  const all = elementsOf(value);
  const count = Math.min(all.length, SKETCHED_ELEMENTS);
  const elements = Array.from({ length: count }, (_, index) => Number(all[Math.floor((index * all.length) / count)]));
  const shape = `${isFloat(value.dtype)} ${value.shape.join()}`;
  return elements.some((element) => element !== elements[0]) ? { shape, elements } : undefined;
}

/** The share of `left` by which `right` is off. */
function distance(left: Sketch, right: Sketch | undefined): number {
  if (left.shape !== right?.shape) return Infinity;
  const gaps = left.elements.map((element, index) => element - right.elements[index]!);
  return Math.hypot(...gaps) / Math.hypot(...left.elements);
}

export class Lineage {
  readonly #reads = new Map<string, string[]>();

  constructor(steps: RuntimeValues["steps"]) {
    for (const { reads, makes } of steps) for (const name of makes) this.#reads.set(name, reads);
  }

  /** `names` and all that they are computed from, short of the values that `stops`. */
  sourcesOf(names: string[], stops: (name: string) => boolean = () => false): Set<string> {
    const found = new Set(names);
    for (const name of found) for (const read of this.#reads.get(name) ?? []) if (!stops(read)) found.add(read);
    return found;
  }
}

function namesAlike(sketch: Sketch | undefined, name: string, others: Map<string, Sketch>): string[] {
  if (!sketch) return [];
  // A likeness counts only if it is far closer than that to the namesake.
  const limit = Math.min(SKETCH_TOLERANCE, distance(sketch, others.get(name)) / 30);
  return [...others].filter(([, other]) => distance(sketch, other) < limit).map(([other]) => other);
}

/** The original's name for the tensor that the edited model calls so, if the name has moved. */
export function formerName(
  { name, editedName }: ValueComparison,
  { original, edited }: Both<Map<string, Sketch>>,
  lineage: Lineage,
): string | undefined {
  const alike = namesAlike(edited.get(editedName), name, original);
  if (alike.length === 0) return undefined;
  // To equal one of its own sources is to have lost a step, unless that step is still taken under another name.
  const sources = lineage.sourcesOf([name]);
  const lostStep =
    alike.some((other) => sources.has(other)) && namesAlike(original.get(name), editedName, edited).length === 0;
  return lostStep ? undefined : alike[0];
}

/** The first value that differs, and whose difference reaches a failing output with no value that agrees in between. */
export function firstDifference(
  layers: ValueComparison[],
  failing: ValueComparison[],
  lineage: Lineage,
): ValueComparison | undefined {
  const agreeing = new Set(layers.filter((layer) => layer.ok).map((layer) => layer.name));
  const suspects = lineage.sourcesOf(
    failing.map((output) => output.name),
    (name) => agreeing.has(name),
  );
  return layers.find((layer) => !layer.ok && layer.movedFrom === undefined && suspects.has(layer.name)) ?? failing[0];
}
