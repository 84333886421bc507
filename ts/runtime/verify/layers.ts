// Compares the inner values that both models have, in the original's running order.
import type { RuntimeValue } from "../../results/runtime.js";
import type { ValueComparison } from "../../results/verify.js";
import { elementCount, sameItems } from "../tensors.js";
import type { Feeds } from "../tensors.js";
import type { Experiment, Runs } from "./experiment.js";
import type { Both, Link } from "./pairing.js";

interface Layer {
  link: Link;
  value: RuntimeValue;
}

/** The runtime holds every value that a run returns until the run ends, so a large model takes several runs. */
const ELEMENTS_IN_A_RUN = 1 << 26;
const UNKNOWN_SIZE = 32;

async function pairLayers(experiment: Experiment): Promise<Layer[]> {
  const { original, edited } = experiment.chains;
  const [originalValues, editedValues] = [await original.innerValues(), await edited.innerValues()];
  const originalNames = new Set(originalValues.map((value) => value.name));
  const editedNames = new Set(editedValues.map((value) => value.name));
  // The twin comes before the namesake: a quantizer drops a Relu, and leaves its work to the quantization that follows.
  const twins = new Map(
    editedValues.filter((value) => !originalNames.has(value.name)).map((value) => [value.twinOf, value.name]),
  );
  return originalValues.flatMap((value): Layer[] => {
    const { name } = value;
    const twin = twins.get(name);
    const link = experiment.pairing.mapped.get(name) ?? {
      original: name,
      edited: twin ?? name,
      twin: twin !== undefined,
    };
    return editedNames.has(link.edited) ? [{ link, value }] : [];
  });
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

export async function* compareLayers(experiment: Experiment, feeds: Feeds): AsyncGenerator<ValueComparison> {
  for (const group of inGroups(await pairLayers(experiment), experiment, feeds)) {
    const links = group.map((layer) => layer.link);
    const led = await experiment.runLeader(feeds, links);
    const runs = experiment.arrange(led, await experiment.runFollower(feeds, links, led));
    for (const layer of group.filter((candidate) => isJudgeable(candidate, runs, experiment))) {
      const { link, value } = layer;
      yield { name: link.original, editedName: link.edited, opType: value.opType, ...experiment.compare(link, runs) };
    }
  }
}
