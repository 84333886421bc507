// All work on a model goes through here, which gives it a progress bar and a way to be cancelled.
import { OnnxsmithError, type CallOptions, type ErrorCode } from "onnxsmith";
import { fingerprintOf, isStillServed, sourceChanged } from "../files/source.js";
import { messageOf } from "../wording.js";
import { notify } from "./notices.js";
import { getState, isActive, isOpen, latest, setState, updateDoc, type Doc, type Task } from "./store.js";

/** Quicker work would only make the bar flicker. */
const UNNOTICED_MILLISECONDS = 350;

export type Work<T> = (options: CallOptions) => Promise<T>;

let lastId = 0;

export function hasCode(error: unknown, code: ErrorCode): error is OnnxsmithError {
  return error instanceof OnnxsmithError && error.code === code;
}

export class Cancelled extends Error {
  constructor() {
    super("This was cancelled.");
  }
}

/** The work did not end, and needs no message: the page has asked the user something, or its model was closed. */
export class Withdrawn extends Error {}

/** A title that names the model, unless that is the one on the screen. */
export const about = (doc: Doc | undefined, title: string): string =>
  doc && !isActive(doc) ? `${doc.title}: ${title}` : title;

async function hasChanged({ source, fingerprint }: Doc): Promise<boolean> {
  const now = await fingerprintOf(source);
  return now === undefined || now !== (await fingerprint) || !(await isStillServed(source));
}

/** Firefox reads a file that has changed without complaint, which would mix two models. */
export async function requireUnchanged(doc: Doc): Promise<void> {
  if (await hasChanged(doc)) throw sourceChanged(doc.name);
}

/** Rejects as the work does, or with Cancelled. */
export async function track<T>(doc: Doc | undefined, title: string, work: Work<T>): Promise<T> {
  const controller = new AbortController();
  let task: Task = { id: ++lastId, title, cancel: () => controller.abort() };
  let shown = false;
  const others = () => getState().tasks.filter(({ id }) => id !== task.id);
  const publish = () => {
    shown = true;
    setState({ tasks: [...others(), task].sort((a, b) => a.id - b.id) });
  };
  const timer = setTimeout(publish, UNNOTICED_MILLISECONDS);
  try {
    return await work({
      signal: controller.signal,
      onProgress({ activity, done, total }) {
        task = { ...task, title: `${title}: ${activity}`, fraction: total > 0 ? done / total : undefined };
        if (shown) publish();
      },
    });
  } catch (error) {
    if (doc && !isOpen(doc)) throw new Withdrawn();
    if (doc && hasCode(error, "SOURCE_CHANGED") && (await hasChanged(latest(doc)))) {
      updateDoc(doc, { sourceChanged: true });
    }
    throw controller.signal.aborted ? new Cancelled() : error;
  } finally {
    clearTimeout(timer);
    if (shown) setState({ tasks: others() });
    shown = false;
  }
}

export function reportFailure(doc: Doc | undefined, title: string, error: unknown): void {
  if (error instanceof Cancelled) notify("good", `${about(doc, title)}: cancelled`);
  else if (!(error instanceof Withdrawn)) notify("error", `${about(doc, title)} failed`, [messageOf(error)]);
}

/** Shows a failure to the user, and then gives undefined. */
export function reported<T>(doc: Doc | undefined, title: string, outcome: Promise<T>): Promise<T | undefined> {
  return outcome.catch((error: unknown) => void reportFailure(doc, title, error));
}

export const attempt = <T>(doc: Doc | undefined, title: string, work: Work<T>) =>
  reported(doc, title, track(doc, title, work));
