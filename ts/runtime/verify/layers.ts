// Compares the inner values that both models have, in the original's running order.
import type { RuntimeValue } from "../../results/runtime.js";
import type { ValueComparison } from "../../results/verify.js";
import { elementCount, sameItems } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import { toRow } from "./criteria.js";
import type { Experiment, Runs } from "./experiment.js";
import { formerName, sketchOf } from "./first_difference.js";
import type { Lineage, Sketch } from "./first_difference.js";
import { SIDES } from "./pairing.js";
import type { Both, Link, Side } from "./pairing.js";

interface Layer {
  link: Link;
  value: RuntimeValue;
  /** The models that have it. */
  sides: readonly Side[];
}

/** The runtime holds every value that a run returns until the run ends, so a large model takes several runs. */
const ELEMENTS_IN_A_RUN = 1 << 26;
const UNKNOWN_SIZE = 32;
const MOST_SEARCHES = 500;

async function pairLayers(experiment: Experiment): Promise<Layer[]> {
  const { original, edited } = experiment.chains;
  const [originalValues, editedValues] = [(await original.inner()).values, (await edited.inner()).values];
  const originalNames = new Set(originalValues.map((value) => value.name));
  const editedNames = new Set(editedValues.map((value) => value.name));
  // The twin comes before the namesake: a quantizer drops a Relu, and leaves its work to the quantization that follows.
  const twins = new Map(
    editedValues.filter((value) => !originalNames.has(value.name)).map((value) => [value.twinOf, value.name]),
  );
  const layers = originalValues.map((value): Layer => {
    const { name } = value;
    const twin = twins.get(name);
    const link = experiment.pairing.mapped.get(name) ?? {
      original: name,
      edited: twin ?? name,
      twin: twin !== undefined,
    };
    return { link, value, sides: editedNames.has(link.edited) ? SIDES : ["original"] };
  });
  const paired = new Set(layers.map(({ link }) => link.edited));
  const added = editedValues.filter(({ name }) => !paired.has(name));
  return [
    ...layers,
    ...added.map((value): Layer => ({ link: { original: value.name, edited: value.name }, value, sides: ["edited"] })),
  ];
}

function inGroups(layers: Layer[], experiment: Experiment, feeds: Feeds): Layer[][] {
  const symbols = new Map<unknown, number>();
  for (const input of experiment.chains[experiment.pairing.leader].inputs.values()) {
    input.dims?.forEach((size, axis) => symbols.set(size ?? undefined, feeds.get(input.name)!.shape[axis]!));
  }
  const largestInput = [...feeds.values()].reduce((most, tensor) => Math.max(most, tensor.data.length), 1);
  const sizeOf = (size: unknown) => (typeof size === "number" ? size : (symbols.get(size) ?? UNKNOWN_SIZE));
  const groups: Layer[][] = [];
  let room = 0;
  for (const layer of layers) {
    const { dims } = layer.value;
    const elements = (dims ? elementCount(dims.map(sizeOf)) : largestInput) * experiment.singleRuns(feeds);
    if (groups.length === 0 || elements > room) {
      groups.push([]);
      room = Math.max(ELEMENTS_IN_A_RUN, elements);
    }
    groups.at(-1)!.push(layer);
    room -= elements;
  }
  return groups;
}

/**
 * Against single runs, only a value with a plain batch axis can be judged. Shapes differ by right, and where the batch
 * is folded into another axis the order of its items is not known.
 */
function isJudgeable({ link, value }: Layer, runs: Both<Runs>, experiment: Experiment): boolean {
  const [original, edited] = [runs.original[0]!.get(link.original), runs.edited[0]!.get(link.edited)];
  if (!original || !edited) return false;
  if (runs.original.length === runs.edited.length) return true;
  if (!value.fromData || Array.isArray(original) || Array.isArray(edited)) return false;
  const { single, unit } = experiment.batching!;
  const [piece, whole] = single === "original" ? [original.shape, edited.shape] : [edited.shape, original.shape];
  const axis = whole.findIndex((size, index) => size !== piece[index]);
  return sameItems(piece, whole) || link.perm !== undefined || piece[axis] === unit;
}

/**
 * Adds a row to `rows` for each value that both have, so that those before a failure are kept. The other values are
 * fetched too, since a name may have moved to any of them.
 */
export async function compareLayers(
  experiment: Experiment,
  feeds: Feeds,
  rows: ValueComparison[],
  lineage: Lineage,
): Promise<void> {
  const sketches = { original: new Map<string, Sketch>(), edited: new Map<string, Sketch>() };
  for (const group of inGroups(await pairLayers(experiment), experiment, feeds)) {
    const linksOf = (side: Side) => group.filter(({ sides }) => sides.includes(side)).map(({ link }) => link);
    const links = { original: linksOf("original"), edited: linksOf("edited") };
    const runs = await experiment.runBoth(feeds, links);
    for (const side of SIDES) {
      for (const { [side]: name } of links[side]) {
        const sketch = sketchOf(runs[side][0]!.get(name));
        if (sketch) sketches[side].set(name, sketch);
      }
    }
    for (const { link, value } of group.filter(
      (layer) => layer.sides.length > 1 && isJudgeable(layer, runs, experiment),
    )) {
      const names = { name: link.original, editedName: link.edited, opType: value.opType };
      rows.push(toRow(names, experiment.compare(link, runs), experiment.criteria));
    }
  }
  // Each search goes through all values, and after a real fault most differ.
  for (const row of rows.filter(({ ok }) => !ok).slice(0, MOST_SEARCHES)) {
    const former = formerName(row, sketches, lineage);
    if (former !== undefined) row.movedFrom = former;
  }
}
