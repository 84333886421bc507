// Results go to standard output; messages and progress to standard error.
import { printable } from "../errors.js";
import { stringifyJson } from "../index.js";
import type { Progress } from "../types.js";

let progressShown = false;

export function clearProgress(): void {
  if (progressShown) process.stderr.write("\r\x1b[K");
  progressShown = false;
}

/** Pass it as `onProgress`. It shows only on a terminal, once a command has taken a second. */
export function showProgress({ activity, done, total }: Progress): void {
  if (!process.stderr.isTTY || performance.now() < 1000) return;
  const amount = total > 0 ? ` ${Math.floor((100 * done) / total)}%` : "";
  process.stderr.write(`\r\x1b[K${printable(activity)}...${amount}`);
  progressShown = true;
}

function writeLines(stream: NodeJS.WriteStream, text: string): void {
  clearProgress();
  const lines = text.replace(/[^\n\t]+/g, printable);
  stream.write(lines.endsWith("\n") ? lines : `${lines}\n`);
}

export function printResult(text: string): void {
  writeLines(process.stdout, text);
}

export function printJson(value: unknown): void {
  printResult(stringifyJson(value, 2));
}

export function printMessage(text: string): void {
  writeLines(process.stderr, text);
}

export function printWarnings(warnings: readonly string[]): void {
  for (const warning of warnings) printMessage(`Warning: ${warning}`);
}
