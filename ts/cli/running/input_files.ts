// Reads the .npy and .npz files of --inputs, and finds the input that each array is for.
import { basename } from "node:path";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { Model, RuntimeInterface, TensorData } from "../../index.js";
import { isTaken } from "../../platform/node/writing.js";
import { naming } from "../../runtime/messages.js";
import { dropStrays, type InputNames, inputOfArray } from "../../runtime/samples/arrays.js";
import { printWarnings } from "../output.js";
import { readBinaryFile } from "../reading.js";

const mostBytes = 2 ** 31;

async function readArrays(argument: string, names: InputNames): Promise<[string, TensorData][]> {
  const split = isTaken(argument) ? -1 : argument.indexOf("=");
  const path = argument.slice(split + 1);
  const bytes = readBinaryFile(path, mostBytes);
  const { readNpy, readNpz } = await import("../../runtime/npz.js");
  return naming(path, async () => {
    if (/\.npz$/i.test(path) && split < 0)
      return Object.entries(await readNpz(bytes)).map(([name, tensor]) => [inputOfArray(name, names), tensor]);
    const implied = names.required.length === 1 ? names.required[0]! : basename(path).replace(/\.npy$/i, "");
    return [[split < 0 ? implied : argument.slice(0, split), await readNpy(bytes)]];
  });
}

/** The inputs that a user feeds to these models, run as a chain, and all names that may be fed. */
async function inputNames(models: readonly Model[]): Promise<InputNames> {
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
  const names = await inputNames(models);
  const arrays = new Map<string, TensorData>();
  for (const file of files) {
    for (const [name, tensor] of await readArrays(file, names)) {
      if (arrays.has(name)) throw new OnnxsmithError("BAD_ARGUMENT", `Input ${quoted(name)} is given twice.`);
      arrays.set(name, tensor);
    }
  }
  dropStrays(arrays, names, (warning) => printWarnings([warning]));
  return Object.fromEntries(arrays);
}
