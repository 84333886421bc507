import { platform } from "#platform";
import { OnnxsmithError, quoted } from "../errors.js";
import type { BatchedSaveOptions, Fill } from "../platform/platform.js";
import type { SavedFile } from "../types.js";
import { runUnrecorded } from "./calls.js";
import type { LoadedModel } from "./loaded.js";

/** The `format` of the query writeText that a path's extension asks for, if any. */
export function textFormatOf(path: string): string | undefined {
  return /\.(json|onnxtxt|txtpb)$/i.exec(path)?.[1]?.toLowerCase();
}

export async function saveToPath(
  { session }: LoadedModel,
  path: string,
  options: BatchedSaveOptions,
): Promise<SavedFile[]> {
  const format = textFormatOf(path);
  if (format === undefined) return session.takeTurn(options, (turn) => platform.save(turn, path, options));
  if (options.form === "external" || options.form === "keep") {
    throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} is a text format, which has no data file.`);
  }
  if (!options.force) await session.takeTurn(options, (turn) => turn.send("checkEdits", {}));
  let size = 0;
  const fill: Fill = async (writeToFile) => {
    const write = (bytes: Uint8Array): void => {
      size += bytes.length;
      writeToFile(bytes);
    };
    const args = { format, indent: options.indent };
    const { warnings } = await runUnrecorded(session, "query", "writeText", args, { ...options, write });
    for (const warning of warnings) options.onWarning?.(warning);
  };
  await platform.writeFile(path, fill, options.batch);
  return [{ path, size }];
}
