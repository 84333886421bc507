// Reads the .npy and .npz files of --inputs, and finds the input that each array is for.
import { basename } from "node:path";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { Model, RuntimeInterface, TensorData } from "../../index.js";
import { isTaken } from "../../platform/node/writing.js";
import { nameList } from "../../runtime/messages.js";
import { printWarnings } from "../output.js";
import { readBinaryFile } from "../reading.js";

const mostBytes = 2 ** 31;

async function readArrays(argument: string, inputs: string[]): Promise<[string, TensorData][]> {
  const split = isTaken(argument) ? -1 : argument.indexOf("=");
  const path = argument.slice(split + 1);
  const bytes = readBinaryFile(path, mostBytes);
  const { readNpy, readNpz } = await import("../../runtime/npz.js");
  try {
    if (/\.npz$/i.test(path) && split < 0) {
      // np.savez calls its unnamed arguments arr_0, arr_1, ...
      const byPlace = (name: string) => (inputs.includes(name) ? name : inputs[Number(/^arr_(\d+)$/.exec(name)?.[1])]);
      return Object.entries(await readNpz(bytes)).map(([name, tensor]) => [byPlace(name) ?? name, tensor]);
    }
    const implied = inputs.length === 1 ? inputs[0]! : basename(path).replace(/\.npy$/i, "");
    return [[split < 0 ? implied : argument.slice(0, split), await readNpy(bytes)]];
  } catch (error) {
    throw error instanceof OnnxsmithError ? new OnnxsmithError(error.code, `${quoted(path)}: ${error.message}`) : error;
  }
}

/** The inputs that a user feeds to these models, run as a chain, and all names that may be fed. */
async function inputNames(models: readonly Model[]): Promise<{ required: string[]; allowed: Set<string> }> {
  const [required, made, allowed] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const model of models) {
    const { inputs, overridable, outputs } = await model.query<RuntimeInterface>("runtimeInterface");
    for (const { name } of inputs) if (!made.has(name)) required.add(name);
    for (const { name } of outputs) made.add(name);
    for (const { name } of overridable) allowed.add(name);
  }
  return { required: [...required], allowed: new Set([...required, ...allowed]) };
}

export async function readInputFiles(
  files: string[] | undefined,
  models: readonly Model[],
): Promise<Record<string, TensorData>> {
  if (!files) return {};
  const { required, allowed } = await inputNames(models);
  const arrays = new Map<string, TensorData>();
  for (const file of files) {
    for (const [name, tensor] of await readArrays(file, required)) {
      if (arrays.has(name)) throw new OnnxsmithError("BAD_ARGUMENT", `Input ${quoted(name)} is given twice.`);
      arrays.set(name, tensor);
    }
  }
  // Files often hold expected outputs too. But while an input is missing, a stray name may be a misspelling of it.
  const strays = [...arrays.keys()].filter((name) => !allowed.has(name));
  if (strays.length > 0 && required.every((name) => arrays.has(name))) {
    printWarnings([`Not used, as the model has no such input: ${nameList(strays)}.`]);
    for (const name of strays) arrays.delete(name);
  }
  return Object.fromEntries(arrays);
}
