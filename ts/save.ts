import { platform } from "#platform";
import { runUnrecorded } from "./calls.js";
import type { Session } from "./core/session.js";
import { OnnxsmithError, quoted } from "./errors.js";
import type { SavedFile, SaveOptions } from "./types.js";

/** @internal */
export async function saveToPath(
  session: Session,
  path: string,
  options: SaveOptions,
  missing: readonly string[],
): Promise<SavedFile[]> {
  const format = /\.(json|onnxtxt|txtpb)$/i.exec(path)?.[1]?.toLowerCase();
  if (format === undefined) return session.takeTurn(options, (turn) => platform.save(turn, path, options, missing));
  if (options.form === "external" || options.form === "keep") {
    throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} is a text format, which has no data file.`);
  }
  let size = 0;
  await platform.writeFile(path, async (writeToFile) => {
    const write = (bytes: Uint8Array): void => {
      size += bytes.length;
      writeToFile(bytes);
    };
    await runUnrecorded(session, "query", "writeText", { format }, { ...options, write });
  });
  return [{ path, size }];
}
