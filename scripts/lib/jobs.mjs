// Runs programs side by side, so that those which use one core leave none idle.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { root, step, stop } from "./shell.mjs";

/**
 * Gives `work` each item, in order, with as many at a time as there are cores.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Promise<void>} work
 */
export async function onEveryCore(items, work) {
  const queue = items.values();
  const lane = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, lane));
}

/**
 * Prints each job's output and time when it ends. A failure ends the script, once the others have run too.
 * @param {Record<string, string[]>} jobs Command lines by their titles. Put the longest first.
 */
export async function runJobs(jobs) {
  /** @type {string[]} */
  const failed = [];
  await onEveryCore(Object.entries(jobs), async ([title, [program = "", ...args]]) => {
    const start = performance.now();
    /** @type {(Buffer | string)[]} */
    const output = [];
    const job = spawn(program, args, { cwd: root, stdio: ["ignore", "pipe", "pipe"] });
    for (const stream of [job.stdout, job.stderr]) stream.on("data", (piece) => output.push(piece));
    const [status] = await once(job, "close").catch((error) => [void output.push(`${error.message}\n`)]);
    step(`${title}: ${status === 0 ? "passed" : "FAILED"} in ${Math.round((performance.now() - start) / 1000)} s`);
    for (const piece of output) process.stderr.write(piece);
    if (status !== 0) failed.push(title);
  });
  if (failed.length > 0) stop(`\nFailed: ${failed.join("; ")}`);
}
