// The page's whole state: one immutable object, which actions replace and components read.
import type { EditReport, History, Model, Recipe, RecipeStep, SizeQuestion } from "onnxsmith";
import { useSyncExternalStore, type ReactNode } from "react";
import type { Source } from "../files/source.js";
import type { Picture } from "../graph/picture.js";

/** `card` is the key of the card that was clicked, where several could stand for the same thing. */
export type Selection =
  | { kind: "nodes"; ids: number[]; card?: string }
  /** `reader` is the id of the node at the end of the branch that was clicked. */
  | { kind: "value"; name: string; graph?: number; card?: string; reader?: number };

/** The arguments of the core's graphView, and the key of a card that should not move. */
export interface ViewRequest {
  graph?: number;
  grouped?: boolean;
  open?: string[];
  openAll?: boolean;
  reveal?: number[];
  anchor?: string;
}

/** A copy of a file that an edit read, so that it stays as it was then. */
export interface Attachment {
  file: File;
  checksum: string;
}

/** An entry of the history, with all that repeating it takes. */
export interface Edit {
  steps: RecipeStep[];
  attachments: Attachment[];
}

/** A model file that the page wrote, and the steps of each edit that it holds, as text. */
export interface Download {
  checksum: string;
  edits: string[];
}

/** A change of size that waits for answers. It lapses when the model changes. */
export interface Inquiry {
  op: string;
  args: { sizeAnswers?: unknown };
  questions: SizeQuestion[];
}

/**
 * An open model. An action is given the one that the user saw on asking for it, and never looks for the active one:
 * after a wait that may be another.
 */
export interface Doc {
  /** Unique among all visits. */
  id: string;
  name: string;
  /** The name, with a number if another open model has it too. */
  title: string;
  model: Model;
  source: Source;
  /** Of the source's files when they were opened. */
  fingerprint: Promise<string | undefined>;
  /** Changes whenever the model does. */
  revision: number;
  history: History;
  /** The edits in effect, kept here so that they outlive the model. */
  recipe: Recipe;
  /** For each entry of the history, the files that it read. */
  attachments: Attachment[][];
  /** For each entry of the history, what its steps reported. */
  reports: EditReport[][];
  /** Edits that the source holds already, since it is a download of this document. */
  earlierEdits: Edit[];
  downloads: Download[];
  /** The recipe of the last download or opening, as text; undefined if the model exists in no file. */
  savedAs: string | undefined;
  /** Its files are no longer what they were. */
  sourceChanged?: boolean;
  view: ViewRequest;
  /** As it was last drawn. */
  picture?: Picture;
  selection?: Selection;
  /** Where the camera should go next. */
  focus?: { node?: number; value?: string };
  /** The match that is shown, counted from 0. */
  search?: { text: string; index: number; total: number };
  inquiry?: Inquiry;
  /** See doc-state.ts. */
  toolStates: ReadonlyMap<object, unknown>;
}

export interface Task {
  id: number;
  title: string;
  /** Undefined while it is not known. */
  fraction?: number;
  cancel: () => void;
}

export interface Notice {
  id: number;
  tone: "good" | "warning" | "error";
  title: string;
  lines: readonly string[];
}

/** What a tool shows on the graph: a colour for some node ids, and values whose edges stand out. */
export interface Marks {
  nodes?: ReadonlyMap<number, string>;
  values?: string[];
}

export type Page = "graph" | "tables" | "overview";
export type Panel =
  | "inspector"
  | "problems"
  | "history"
  | "split"
  | "merge"
  | "run"
  | "profile"
  | "target"
  | "quantize"
  | "transformer"
  | "variants"
  | "verify"
  | "compare";

export interface State {
  /** A model that came with the page is being opened. */
  starting?: boolean;
  docs: Doc[];
  activeId?: string;
  page: Page;
  panel: Panel;
  /** It acts on its own document, whichever is active. */
  dialog?: { key: number; content: ReactNode; docId: string | undefined };
  /** Only those that have lasted long enough to show. */
  tasks: Task[];
  notices: Notice[];
  theme: string;
  marks?: Marks;
  /** The values to split at. */
  cuts: string[];
}

let state: State = {
  docs: [],
  page: "graph",
  panel: "inspector",
  tasks: [],
  notices: [],
  theme: "light",
  cuts: [],
};
const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export const getState = (): State => state;

export function setState(change: Partial<State>): void {
  state = { ...state, ...change };
  for (const listener of listeners) listener();
}

export const useStore = <T>(pick: (state: State) => T): T => useSyncExternalStore(subscribe, () => pick(state));

export const docWithId = ({ docs }: State, id: string | undefined) => docs.find((doc) => doc.id === id);

export const activeIn = (present: State): Doc | undefined => docWithId(present, present.activeId);

export const isActive = ({ id }: Doc): boolean => state.activeId === id;

export const isOpen = ({ id }: Doc): boolean => docWithId(state, id) !== undefined;

/** The document as it is now, or as it was if it has been closed. */
export const latest = (doc: Doc): Doc => docWithId(state, doc.id) ?? doc;

export function updateDoc({ id }: Pick<Doc, "id">, change: Partial<Doc>): void {
  setState({ docs: state.docs.map((doc) => (doc.id === id ? { ...doc, ...change } : doc)) });
}

let lastDialogKey = 0;

export function openDialog(doc: Doc | undefined, content: ReactNode): void {
  setState({ dialog: { key: ++lastDialogKey, content, docId: doc?.id } });
}

export const closeDialog = (): void => setState({ dialog: undefined });

/** Whether the panel that is open takes inputs to run the model on. */
export const takesSamples = (): boolean => ["run", "verify", "profile", "quantize", "variants"].includes(state.panel);

export function showPanel(panel: Panel): void {
  if (panel !== state.panel) setState({ panel, cuts: [], ...(panel === "split" && { page: "graph" }) });
}
