// What changes or saves a model takes turns, in the order in which the user asked.
import type { CallOptions } from "onnxsmith";
import { latest, type Doc } from "./store.js";
import { reported, track } from "./tasks.js";

interface Turn {
  request: string | undefined;
  outcome: Promise<unknown>;
}

type TurnWork<T> = (now: Doc, options: CallOptions) => Promise<T>;

/** By document, while it is unfinished. */
const lastTurns = new Map<string, Turn>();

/** The document once all that was asked of it so far is done. */
export async function settled(doc: Doc): Promise<Doc> {
  await lastTurns.get(doc.id)?.outcome.catch(() => undefined);
  return latest(doc);
}

/** A `request` that repeats the last one, while that is unfinished, shares its outcome and is not done again. */
export function inTurn<T>(doc: Doc, title: string, work: TurnWork<T>, request?: string): Promise<T> {
  const last = lastTurns.get(doc.id);
  if (request !== undefined && last?.request === request) return last.outcome as Promise<T>;
  const ready = settled(doc);
  const outcome: Promise<T> = track(doc, title, async (options) => work(await ready, options)).finally(() => {
    if (lastTurns.get(doc.id)?.outcome === outcome) lastTurns.delete(doc.id);
  });
  lastTurns.set(doc.id, { request, outcome });
  return outcome;
}

export const attemptInTurn = <T>(doc: Doc, title: string, work: TurnWork<T>, request?: string) =>
  reported(doc, title, inTurn(doc, title, work, request));
