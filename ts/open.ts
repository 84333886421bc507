import { platform } from "#platform";
import { Model } from "./model.js";
import { loadModel } from "./session/loaded.js";
import type { FileInput, HeadStart, OpenOptions, RemoteFile } from "./types.js";

/**
 * Reads a model's graph; the weights stay where they are. `input` is a path in Node, or a File, Blob, Uint8Array or
 * ArrayBuffer. A model that is broken or lacks its data file still opens: `check()` lists its problems.
 */
export async function openModel(input: FileInput | RemoteFile, options: OpenOptions = {}): Promise<Model> {
  const model = new Model(await loadModel(input, options));
  try {
    if (options.simplify) await model.apply({ version: 1, steps: [{ op: "simplify" }] }, options);
    return model;
  } catch (error) {
    model.close();
    throw error;
  }
}

/** Optional: loads the core ahead of the next `openModel`. A page may hand over what it began before this script came. */
export function preload(headStart?: HeadStart): Promise<void> {
  return platform.preload(headStart);
}
