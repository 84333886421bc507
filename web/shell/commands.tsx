// What the page can do besides the registry's operations. Buttons, shortcuts and the palette all come from here.
import { activateNeighbour } from "../actions/documents.js";
import { downloadModel } from "../actions/downloads.js";
import { edit, redo, undo } from "../actions/edit.js";
import { bypassSelection, deleteSelection, exposeSelection, extractSelection } from "../actions/graph-edits.js";
import { goUp, select, stepThroughMatches } from "../actions/navigation.js";
import { chooseAndOpen } from "../actions/open.js";
import { OperatorPicker } from "../dialogs/AddNodeDialog.js";
import { CommandPalette } from "../dialogs/CommandPalette.js";
import { DownloadPicker } from "../dialogs/DownloadPicker.js";
import { openPatternDialog } from "../dialogs/on-demand.js";
import { ScopePicker } from "../dialogs/ScopePicker.js";
import { feedSelection, SearchPicker } from "../dialogs/SearchPicker.js";
import { ShortcutsDialog } from "../dialogs/ShortcutsDialog.js";
import { openDialog, setState, showPanel, updateDoc, type Doc } from "../state/store.js";
import { toggleTheme } from "../state/theme.js";
import { keysText, type Command } from "./keys.js";

const CONTROLS = ":is(input, textarea, select, button):enabled";

const focusOn = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();

function openPalette(doc: Doc): void {
  const choices = Object.values(commands)
    .filter((command) => command !== commands.palette)
    .map(({ title, keywords, keys, run }) => ({ title, keywords, tag: keysText(keys?.[0]), choose: () => run(doc) }));
  openDialog(doc, <CommandPalette commands={choices} />);
}

function openHelp(): void {
  const shortcuts = Object.values(commands).flatMap(({ title, keys }) => (keys ? [[title, keysText(keys[0])]] : []));
  openDialog(undefined, <ShortcutsDialog everywhere={shortcuts} />);
}

function deselect(doc: Doc): void {
  select(doc, undefined);
  updateDoc(doc, { search: undefined });
  setState({ notices: [] });
}

const commandTable = {
  open: {
    title: "Open files",
    keys: ["Ctrl+O"],
    run: (doc: Doc | undefined) => chooseAndOpen(doc),
    needsNoModel: true,
  },
  download: {
    title: "Download the model",
    keys: ["Ctrl+S"],
    keywords: "save export",
    run: (doc: Doc) => downloadModel(doc),
  },
  downloadAs: {
    title: "Download as…",
    keys: ["Ctrl+Shift+S"],
    keywords: "save export json svg png picture external",
    run: (doc: Doc) => openDialog(doc, <DownloadPicker />),
  },
  palette: { title: "All operations", keys: ["Ctrl+K"], run: openPalette },
  search: {
    title: "Find a node or value",
    keys: ["/", "Ctrl+F"],
    keywords: "search",
    run: (doc: Doc) => openDialog(doc, <SearchPicker />),
  },
  nextMatch: { title: "Next match", keys: ["N", "F3"], run: (doc: Doc) => stepThroughMatches(doc, 1), repeats: true },
  previousMatch: {
    title: "Previous match",
    keys: ["Shift+N", "Shift+F3"],
    run: (doc: Doc) => stepThroughMatches(doc, -1),
    repeats: true,
  },
  scopes: { title: "Go to a subgraph or function", keys: ["G"], run: (doc: Doc) => openDialog(doc, <ScopePicker />) },
  up: { title: "Leave the group, subgraph or function", keys: ["U"], run: goUp },
  undo: { title: "Undo", keys: ["Ctrl+Z"], run: undo, repeats: true },
  redo: { title: "Redo", keys: ["Ctrl+Shift+Z", "Ctrl+Y"], run: redo, repeats: true },
  addNode: {
    title: "Add a node",
    keys: ["A"],
    keywords: "insert operator",
    run: (doc: Doc) => openDialog(doc, <OperatorPicker />),
  },
  feed: { title: "Feed the selection to a node", keys: ["C"], keywords: "reconnect rewire", run: feedSelection },
  bypass: { title: "Bypass the selection", keys: ["B"], run: bypassSelection },
  remove: { title: "Delete the selection", keys: ["Delete", "Backspace"], run: deleteSelection },
  expose: { title: "Make the selection an output", keys: ["O"], run: exposeSelection },
  extract: { title: "Extract the selection", keys: ["E"], run: extractSelection },
  deselect: { title: "Select nothing, and dismiss messages", keys: ["Escape"], run: deselect },
  clean: { title: "Clean now", run: (doc: Doc) => edit(doc, "clean", {}) },
  simplify: { title: "Simplify now", run: (doc: Doc) => edit(doc, "simplify", {}) },
  quantize: {
    title: "Quantize, and see size against error",
    keys: ["Q"],
    keywords: "int8 int4 q4 q8 compress shrink smaller",
    run: () => showPanel("quantize"),
  },
  pattern: {
    title: "Replace the selection's pattern everywhere",
    keywords: "rewrite rule substitute",
    run: openPatternDialog,
  },
  transformer: {
    title: "Prepare a transformer for release",
    keys: ["T"],
    keywords: "attention llm decoder embedding",
    run: () => showPanel("transformer"),
  },
  variants: {
    title: "Export variants for transformers.js",
    keywords: "precisions q4 q8 q4f16",
    run: () => showPanel("variants"),
  },
  profile: {
    title: "Profile the model",
    keywords: "time slow speed latency benchmark",
    run: () => showPanel("profile"),
  },
  target: {
    title: "Check against a target",
    keywords: "webgpu webnn coreml nnapi qnn tensorrt npu supported deploy",
    run: () => showPanel("target"),
  },
  split: { title: "Split by clicking edges", keywords: "cut", run: () => showPanel("split") },
  merge: {
    title: "Merge with another model",
    keywords: "join combine branches decoder cache if",
    run: () => showPanel("merge"),
  },
  run: {
    title: "Run the model",
    keys: ["R"],
    keywords: "inference predict try photo image",
    run: () => showPanel("run"),
  },
  verify: {
    title: "Verify the edits",
    keys: ["V"],
    keywords: "test accuracy tolerance",
    run: () => showPanel("verify"),
  },
  compare: { title: "Compare with another model, or the original", keywords: "diff", run: () => showPanel("compare") },
  problems: { title: "Show the problems", keys: ["P"], keywords: "errors", run: () => showPanel("problems") },
  history: { title: "Show the history", keys: ["H"], keywords: "recipe", run: () => showPanel("history") },
  focusPanel: { title: "Move to the side panel", keys: ["I"], run: () => focusOn(`.panel-body ${CONTROLS}`) },
  focusGraph: { title: "Move to the graph", keys: ["M"], run: () => focusOn(".graph-surface[tabindex]") },
  graph: { title: "Show the graph", keys: ["1"], run: () => setState({ page: "graph" }) },
  tables: { title: "Show the tables", keys: ["2"], run: () => setState({ page: "tables" }) },
  overview: { title: "Show the overview", keys: ["3"], run: () => setState({ page: "overview" }) },
  nextModel: { title: "Next model", keys: ["]"], run: (doc: Doc) => activateNeighbour(doc, 1) },
  previousModel: { title: "Previous model", keys: ["["], run: (doc: Doc) => activateNeighbour(doc, -1) },
  theme: { title: "Switch theme", keywords: "dark light", run: toggleTheme, needsNoModel: true },
  help: { title: "Keyboard shortcuts", keys: ["?"], keywords: "help", run: openHelp, needsNoModel: true },
} satisfies Record<string, Command>;

export type CommandName = keyof typeof commandTable;

export const commands: Record<CommandName, Command> = commandTable;

export function runCommand(command: Command, doc: Doc | undefined): unknown {
  return command.needsNoModel ? command.run(doc) : doc && command.run(doc);
}
