import type { Model, SplitOptions, SplitParts } from "onnxsmith";
import { type Feeds, runInOrt } from "./judges.js";
import { closeAfterTest } from "./models.js";

export async function interfaceOf(
  model: Model,
): Promise<{ inputs: string[]; outputs: string[]; weights: string[]; nodes: number }> {
  const { inputs, outputs, initializers, nodeCount } = await model.info();
  const names = (items: { name: string }[]): string[] => items.map(({ name }) => name);
  return { inputs: names(inputs), outputs: names(outputs), weights: names(initializers), nodes: nodeCount };
}

export async function splitForTest(model: Model, how: SplitOptions): Promise<SplitParts> {
  const parts = await model.split(how);
  [...parts, ...parts.otherParts].forEach(closeAfterTest);
  return parts;
}

/** Runs the parts in order in ONNX Runtime, and gives every value that passed. */
export async function runChain(parts: Model[], feeds: Feeds): Promise<Feeds> {
  const values = { ...feeds };
  for (const part of parts) Object.assign(values, await runInOrt(part, values));
  return values;
}
