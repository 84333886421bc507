// All work on a model goes through here, which gives it a progress bar and a way to be cancelled.
import { OnnxsmithError, type CallOptions } from "onnxsmith";
import { messageOf } from "../format.js";
import { notify } from "./notices.js";
import { activeIn, getState, setState, updateDoc, type Source, type Task } from "./store.js";

/** Quicker work would only make the bar flicker. */
const UNNOTICED_MILLISECONDS = 350;

export type Work<T> = (options: CallOptions) => Promise<T>;

let lastId = 0;

const hasCode = (error: unknown, code: string): boolean => error instanceof OnnxsmithError && error.code === code;

function isReadable({ file, dataFiles }: Source): Promise<boolean> {
  const reads = [file, ...dataFiles].map((each) => each.slice(0, 1).arrayBuffer());
  return Promise.all(reads).then(Boolean, () => false);
}

export class Cancelled extends Error {
  constructor() {
    super("This was cancelled.");
  }
}

/** Rejects as the work does, or with Cancelled. */
export async function track<T>(title: string, work: Work<T>): Promise<T> {
  const controller = new AbortController();
  const doc = activeIn(getState());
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
    if (doc && hasCode(error, "SOURCE_CHANGED") && !(await isReadable(doc.source))) {
      updateDoc(doc, { sourceChanged: true });
    }
    throw controller.signal.aborted ? new Cancelled() : error;
  } finally {
    clearTimeout(timer);
    if (shown) setState({ tasks: others() });
    shown = false;
  }
}

/** Shows a failure to the user, and then gives undefined. */
export async function reported<T>(title: string, outcome: Promise<T>): Promise<T | undefined> {
  try {
    return await outcome;
  } catch (error) {
    if (error instanceof Cancelled) notify("good", `${title}: cancelled`);
    else notify("error", `${title} failed`, [messageOf(error)]);
    return undefined;
  }
}

export const attempt = <T>(title: string, work: Work<T>) => reported(title, track(title, work));
