import { OnnxsmithError, printable, quoted } from "../errors.js";
import { shapeText } from "./tensors.js";

const MOST_LISTED = 8;

function listOf(items: string[]): string {
  const more = items.length > MOST_LISTED ? ` and ${items.length - MOST_LISTED} more` : "";
  return items.length === 0 ? "none" : items.slice(0, MOST_LISTED).join(", ") + more;
}

export const nameList = (names: string[]): string => listOf(names.map(quoted));

export const shapesText = (shapes: Iterable<readonly [string, number[]]>): string =>
  listOf([...shapes].map(([name, shape]) => `${printable(name)} ${shapeText(shape)}`));

export const percent = (share: number): string => `${Math.floor(share * 1000) / 10}%`;

/** Puts a file's name before the message of whatever `work` fails with. */
export async function naming<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof OnnxsmithError && error.code !== "CANCELLED")
      error.message = `${quoted(file)}: ${error.message}`;
    throw error;
  }
}
