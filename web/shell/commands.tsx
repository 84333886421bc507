// What the page can do besides the registry's operations. Buttons, shortcuts and the palette all come from here.
import { downloadModel } from "../actions/downloads.js";
import { edit, redo, undo } from "../actions/edit.js";
import { bypassSelection, deleteSelection, exposeSelection, extractSelection } from "../actions/graph-edits.js";
import { select } from "../actions/navigation.js";
import { chooseAndOpen } from "../actions/open.js";
import { OperatorPicker } from "../dialogs/AddNodeDialog.js";
import { CommandPalette } from "../dialogs/CommandPalette.js";
import { DownloadPicker } from "../dialogs/DownloadPicker.js";
import { ScopePicker } from "../dialogs/ScopePicker.js";
import { SearchPicker } from "../dialogs/SearchPicker.js";
import { ShortcutsDialog } from "../dialogs/ShortcutsDialog.js";
import { activeIn, getState, openDialog, setState, showPanel } from "../state/store.js";
import { toggleTheme } from "../state/theme.js";

export interface Command {
  title: string;
  /** The first is the one that is shown. Ctrl stands for ⌘ too. */
  keys?: string[];
  run: () => unknown;
  needsNoModel?: boolean;
}

const commandTable = {
  open: { title: "Open files", keys: ["Ctrl+O"], run: () => chooseAndOpen(), needsNoModel: true },
  download: { title: "Download the model", keys: ["Ctrl+S"], run: () => downloadModel() },
  downloadAs: { title: "Download as…", keys: ["Ctrl+Shift+S"], run: () => openDialog(<DownloadPicker />) },
  palette: { title: "All operations", keys: ["Ctrl+K"], run: () => openDialog(<CommandPalette />) },
  search: { title: "Find a node or value", keys: ["/", "Ctrl+F"], run: () => openDialog(<SearchPicker />) },
  scopes: { title: "Go to a subgraph or function", keys: ["G"], run: () => openDialog(<ScopePicker />) },
  undo: { title: "Undo", keys: ["Ctrl+Z"], run: () => undo() },
  redo: { title: "Redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], run: () => redo() },
  addNode: { title: "Add a node", keys: ["A"], run: () => openDialog(<OperatorPicker />) },
  bypass: { title: "Bypass the selection", keys: ["B"], run: () => bypassSelection() },
  remove: { title: "Delete the selection", keys: ["Delete", "Backspace"], run: () => deleteSelection() },
  expose: { title: "Make the selection an output", keys: ["O"], run: () => exposeSelection() },
  extract: { title: "Extract the selection", keys: ["E"], run: () => extractSelection() },
  deselect: { title: "Select nothing", keys: ["Escape"], run: () => select(undefined) },
  clean: { title: "Clean now", run: () => edit("clean", {}) },
  simplify: { title: "Simplify now", run: () => edit("simplify", {}) },
  split: { title: "Split by clicking edges", run: () => showPanel("split") },
  merge: { title: "Merge with another model", run: () => showPanel("merge") },
  verify: { title: "Verify the edits", run: () => showPanel("verify") },
  compare: { title: "Compare with the original", run: () => showPanel("compare") },
  graph: { title: "Show the graph", keys: ["1"], run: () => setState({ page: "graph" }) },
  tables: { title: "Show the tables", keys: ["2"], run: () => setState({ page: "tables" }) },
  overview: { title: "Show the overview", keys: ["3"], run: () => setState({ page: "overview" }) },
  theme: { title: "Switch theme", run: toggleTheme, needsNoModel: true },
  help: { title: "Keyboard shortcuts", keys: ["?"], run: () => openDialog(<ShortcutsDialog />), needsNoModel: true },
};

export const commands: Record<keyof typeof commandTable, Command> = commandTable;

export const keysText = (keys: string | undefined) =>
  navigator.userAgent.includes("Mac") ? keys?.replace("Ctrl+", "⌘") : keys;

/** A text field keeps these for itself, and every plain key. */
const TYPING_KEYS = ["Ctrl+Z", "Ctrl+Shift+Z", "Ctrl+Y"];

export function runShortcut(event: KeyboardEvent): void {
  const control = event.ctrlKey || event.metaKey;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const keys = control ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${key}` : key;
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.altKey || getState().dialog || (typing && (!control || TYPING_KEYS.includes(keys)))) return;
  const command = Object.values(commands).find((each) => each.keys?.includes(keys));
  if (!command || !(command.needsNoModel ?? activeIn(getState()))) return;
  event.preventDefault();
  void command.run();
}
