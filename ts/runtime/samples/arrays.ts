// Which input each array of a file is for.
import { nameList } from "../messages.js";

export interface InputNames {
  /** In the model's order. */
  required: readonly string[];
  allowed: ReadonlySet<string>;
}

/** np.savez calls its unnamed arguments arr_0, arr_1, ... */
export function inputOfArray(name: string, { required, allowed }: InputNames): string {
  return allowed.has(name) ? name : (required[Number(/^arr_(\d+)$/.exec(name)?.[1])] ?? name);
}

/** Files often hold expected outputs too. But while an input is missing, a stray name may be a misspelling of it. */
export function dropStrays(arrays: Map<string, unknown>, names: InputNames, warn: (text: string) => void): void {
  const strays = [...arrays.keys()].filter((name) => !names.allowed.has(name));
  if (strays.length === 0 || !names.required.every((name) => arrays.has(name))) return;
  warn(`Not used, as the model has no such input: ${nameList(strays)}.`);
  for (const name of strays) arrays.delete(name);
}
