import { parentPort, workerData } from "node:worker_threads";
import { serve } from "../../core/serve.js";

const mostUnreadBytes = 4 << 20;
/** Of the output that was posted. The other thread counts it down. */
const unreadBytes = workerData as Int32Array;

parentPort?.on(
  "message",
  serve((message) => {
    if (!("bytes" in message)) return parentPort?.postMessage(message);
    // The core streams faster than a disk writes, and what is posted waits in memory.
    for (let unread; (unread = Atomics.load(unreadBytes, 0)) > mostUnreadBytes;) Atomics.wait(unreadBytes, 0, unread);
    Atomics.add(unreadBytes, 0, message.bytes.length);
    parentPort?.postMessage(message, [message.bytes.buffer]);
  }),
);
