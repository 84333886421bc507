import { activeIn, docWithId, getState } from "../state/store.js";
import { commands, runCommand } from "./commands.js";

const HISTORY_KEYS = ["Ctrl+Z", "Ctrl+Shift+Z", "Ctrl+Y"];

function keysOf({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent): string {
  const name = key.length === 1 ? key.toUpperCase() : key;
  // Shift is how some signs are typed.
  const shifted = shiftKey && (key.length > 1 || name !== key.toLowerCase());
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${name}`;
}

/** A field keeps plain keys for itself, and undo too while it holds typing to undo. */
function belongsToField(target: EventTarget | null, keys: string): boolean {
  if (!(target instanceof Element) || !target.matches("input, textarea, select")) return false;
  if (HISTORY_KEYS.includes(keys)) return !target.matches("[data-applied], select, [type=checkbox], [type=radio]");
  return !/^Ctrl\+|F\d+$/.test(keys);
}

export function runShortcut(event: KeyboardEvent): void {
  if (event.altKey || event.defaultPrevented) return;
  const [keys, state] = [keysOf(event), getState()];
  const typing = belongsToField(event.target, keys);
  // A dialog keeps all keys but the one with which the browser would save the page.
  if (state.dialog && keys !== "Ctrl+S") return;
  const command =
    typing && keys === "Escape"
      ? commands.focusGraph
      : !typing && Object.values(commands).find((each) => each.keys?.includes(keys));
  const doc = state.dialog ? docWithId(state, state.dialog.docId) : activeIn(state);
  if (!command || !(doc ?? command.needsNoModel)) return;
  event.preventDefault();
  if (!event.repeat || command.repeats) void runCommand(command, doc);
}
