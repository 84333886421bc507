import { platform } from "#platform";
import { lendData } from "./core/attachments.js";
import { findNamed, isFileInput, nameOf } from "./core/inputs.js";
import { releaseFiles } from "./core/plan.js";
import { Session } from "./core/session.js";
import type { DataBinding, ModelFiles } from "./core/source.js";
import { OnnxsmithError } from "./errors.js";
import { Model } from "./model.js";
import type { FileInput, HeadStart, OpenOptions } from "./types.js";

/** Takes over the caller's hold on `files`. `findData` adds the data files that the model turns out to name. */
async function openFiles(
  files: ModelFiles,
  options: OpenOptions,
  findData?: (location: string) => Promise<DataBinding>,
): Promise<Model> {
  const session = new Session();
  session.onRecover = options.onRecover;
  try {
    await session.takeTurn(options, async (turn) => {
      const locations = await turn.send("open", { source: turn.lend(files.source), name: files.name });
      const bound = new Set(files.data.map(({ location }) => location));
      for (const location of locations) {
        if (!bound.has(location)) files.data.push((await findData?.(location)) ?? { location, problem: "is missing" });
      }
      if (locations.length > 0) await turn.send("bind", { data: lendData(turn, files.data) });
    });
    return new Model(session, files);
  } catch (error) {
    session.close();
    throw error;
  } finally {
    releaseFiles(files);
  }
}

/** @internal */
export function openFrozen(files: ModelFiles): Promise<Model> {
  return openFiles(files, {});
}

/**
 * Reads a model's graph; the weights stay where they are. `input` is a path in Node, or a File, Blob, Uint8Array or
 * ArrayBuffer. A model that is broken or lacks its data file still opens: `check()` lists its problems.
 */
export async function openModel(input: FileInput, options: OpenOptions = {}): Promise<Model> {
  if (!isFileInput(input))
    throw new OnnxsmithError("BAD_ARGUMENT", "openModel takes a path, a File, a Blob, a Uint8Array or an ArrayBuffer.");
  const name = options.name ?? nameOf(input, "model.onnx");
  const model = await openFiles(
    { name, source: await platform.openSource(input, name), data: [] },
    options,
    async (location) => {
      const given = findNamed(options.externalData, location);
      return given === undefined
        ? platform.findDataFile(input, location)
        : { location, source: await platform.openSource(given, location) };
    },
  );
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
