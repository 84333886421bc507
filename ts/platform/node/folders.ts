import { mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, OnnxsmithError, quoted } from "../../errors.js";

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    // Opening it as a file then tells why.
    return false;
  }
}

/** A link to a folder is not followed, as it may lead in a circle. Hidden folders are passed over. */
function filesIn(root: string, within: string): string[] {
  return readdirSync(join(root, within), { withFileTypes: true }).flatMap((entry) => {
    if (!entry.isDirectory()) return [join(within, entry.name)];
    return entry.name.startsWith(".") ? [] : filesIn(root, join(within, entry.name));
  });
}

export function filesUnder(path: string): string[] | undefined {
  try {
    return isFolder(path) ? filesIn(path, "") : undefined;
  } catch (error) {
    throw new OnnxsmithError("IO", `The folder ${quoted(path)} cannot be read: ${messageOf(error)}.`, { cause: error });
  }
}

export function makeFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true });
  } catch (error) {
    throw new OnnxsmithError("IO", `The folder ${quoted(path)} cannot be made: ${messageOf(error)}.`, { cause: error });
  }
}
