// Results go to standard output; messages and progress to standard error.
import { writeSync } from "node:fs";
import type { Command } from "commander";
import { printable } from "../errors.js";
import { respell, stringifyJson } from "../index.js";
import type { Progress } from "../types.js";

let progressShown = false;
let working = false;
let running: Command | undefined;

export function nameFlagsOf(command: Command): void {
  running = command;
}

/** An argument for which the running command has no flag, as in a recipe, keeps its name. */
export const withFlags = (text: string): string =>
  respell(text, (name) => running?.options.find((option) => option.attributeName() === name)?.long);

export function clearProgress(): void {
  if (progressShown) process.stderr.write("\r\x1b[K");
  progressShown = false;
}

function showStatus(text: string): void {
  if (!process.stderr.isTTY) return;
  process.stderr.write(`\r\x1b[K${text}`);
  progressShown = true;
}

/** Pass it as `onProgress`. It shows only on a terminal, once a command has taken a second. */
export function showProgress({ activity, done, total }: Progress): void {
  if (performance.now() < 1000) return;
  showStatus(`${printable(activity)}...${total > 0 ? ` ${Math.floor((100 * done) / total)}%` : ""}`);
}

/** For work that may report no progress. The core blocks this thread, so no timer could show the line later. */
export async function whileWorking<Result>(work: () => Promise<Result>): Promise<Result> {
  const before = working;
  working = true;
  showStatus("Working...");
  try {
    return await work();
  } finally {
    working = before;
  }
}

function writeLines(stream: NodeJS.WriteStream, text: string): void {
  clearProgress();
  const lines = text.replace(/[^\n\t]+/g, printable);
  stream.write(lines.endsWith("\n") ? lines : `${lines}\n`);
}

export function printResult(text: string): void {
  writeLines(process.stdout, text);
}

/**
 * A part of a streamed result, as it is. While the core runs the event loop does not, so `process.stdout` would queue
 * all of the result in memory, and not notice that its pipe has closed.
 */
export function printPiece(piece: string | Uint8Array): void {
  clearProgress();
  if (process.stdout.isTTY) return void process.stdout.write(piece);
  const bytes = Buffer.from(piece);
  for (let done = 0; done < bytes.length;) {
    try {
      done += writeSync(process.stdout.fd, bytes, done);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return void process.stdout.emit("error", error);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

export function printJson(value: unknown): void {
  printResult(stringifyJson(value, 2));
}

export function printMessage(text: string): void {
  writeLines(process.stderr, withFlags(text));
  if (working) showStatus("Working...");
}

export function printWarnings(warnings: readonly string[]): void {
  for (const warning of warnings) printMessage(`Warning: ${warning}`);
}
