import { inPageWords } from "../wording.js";
import { getState, setState, type Notice } from "./store.js";

const SUCCESS_MILLISECONDS = 4500;
const MOST_NOTICES = 3;

let lastId = 0;

export function dismiss(id: number): void {
  setState({ notices: getState().notices.filter((notice) => notice.id !== id) });
}

/** Good news fades, and makes way for the next; a warning or an error waits to be read. */
export function notify(tone: Notice["tone"], title: string, lines: readonly string[] = []): void {
  const id = ++lastId;
  const kept = getState().notices.filter((notice) => notice.tone !== "good" && notice.title !== title);
  setState({ notices: [...kept, { id, tone, title, lines }].slice(-MOST_NOTICES) });
  if (tone === "good") setTimeout(() => dismiss(id), SUCCESS_MILLISECONDS);
}

/** Says that something was done, as a warning if it came with any. */
export function inform(title: string, warnings: readonly string[], details: readonly string[] = []): void {
  notify(warnings.length > 0 ? "warning" : "good", title, [...warnings, ...details].map(inPageWords));
}
