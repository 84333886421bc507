import { setImmediate as breathe } from "node:timers/promises";
import { throwIfCancelled } from "../../errors.js";
import type { CallOptions } from "../../types.js";

export const bytesBetweenPauses = 32 << 20;

/**
 * For a long copy in the calling thread; await the function that it gives after each piece. Now and then that reports
 * progress and lets the event loop run, without which no timer or Ctrl-C could abort the signal.
 */
export function pacer(activity: string, total: number, options: CallOptions): (count: number) => Promise<void> {
  let done = 0;
  let nextPause = 0;
  return async (count) => {
    done += count;
    if (done < nextPause) return;
    nextPause = done + bytesBetweenPauses;
    options.onProgress?.({ activity, done, total });
    await breathe();
    throwIfCancelled(options.signal);
  };
}
