import { toFailure } from "../errors.js";
import { type Instance, instantiate } from "./instance.js";
import type { Envelope, FromWorker, ToWorker } from "./protocol.js";

/** The worker's side of a connection. Gives the handler for the messages that the worker receives. */
export function serve(post: (message: FromWorker) => void): (message: ToWorker) => void {
  let instance: Promise<Instance> | undefined;

  async function answer(envelope: Envelope): Promise<void> {
    try {
      const handle = await instance;
      if (!handle) throw new Error("The worker was given no core.");
      post({
        answer: handle(envelope, { write: (bytes) => post({ bytes }), progress: (progress) => post({ progress }) }),
      });
    } catch (error) {
      post({ failure: toFailure(error, "CRASHED") });
    }
  }

  return (message) => {
    if ("core" in message) instance = instantiate(message.core, (loaded) => post({ loaded }));
    else void answer(message.envelope);
  };
}
