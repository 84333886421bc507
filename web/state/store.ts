// The page's whole state: one immutable object, which actions replace and components read.
import type { History, Model, Recipe } from "onnxsmith";
import { useSyncExternalStore, type ReactNode } from "react";
import type { Picture } from "../graph/picture.js";

/** `card` is the key of the card that was clicked, where several could stand for the same thing. */
export type Selection =
  { kind: "nodes"; ids: number[]; card?: string } | { kind: "value"; name: string; graph?: number; card?: string };

/** The arguments of the core's graphView, and the key of a card that should not move. */
export interface ViewRequest {
  graph?: number;
  grouped?: boolean;
  open?: string[];
  openAll?: boolean;
  reveal?: number[];
  anchor?: string;
}

/** The files that a model was opened from. A file's name is its path from the model's folder. */
export interface Source {
  file: File;
  dataFiles: File[];
}

/** An open model. */
export interface Doc {
  id: number;
  name: string;
  model: Model;
  source: Source;
  /** Changes whenever the model does. */
  revision: number;
  history: History;
  /** The edits so far, kept here so that they outlive the model. */
  recipe: Recipe;
  /** The files that those edits read. */
  attachments: File[];
  /** The recipe of the last download or opening, as text; undefined if the model exists in no file. */
  savedAs: string | undefined;
  /** Its files can no longer be read. */
  sourceChanged?: boolean;
  view: ViewRequest;
  selection?: Selection;
  /** Where the camera should go next. */
  focus?: { node?: number; value?: string };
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
export type Panel = "inspector" | "problems" | "history" | "split" | "merge" | "verify" | "compare";

export interface State {
  /** A model that came with the page is being opened. */
  starting?: boolean;
  docs: Doc[];
  activeId?: number;
  page: Page;
  panel: Panel;
  dialog?: ReactNode;
  /** Only those that have lasted long enough to show. */
  tasks: Task[];
  notices: Notice[];
  theme: string;
  picture?: Picture;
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

export const activeIn = ({ docs, activeId }: State): Doc | undefined => docs.find(({ id }) => id === activeId);

export function activeDoc(): Doc {
  const doc = activeIn(state);
  if (!doc) throw new Error("No model is open.");
  return doc;
}

export function updateDoc({ id }: Pick<Doc, "id">, change: Partial<Doc>): void {
  setState({ docs: state.docs.map((doc) => (doc.id === id ? { ...doc, ...change } : doc)) });
}

export const openDialog = (dialog: ReactNode): void => setState({ dialog });

export const closeDialog = (): void => setState({ dialog: undefined });

export function showPanel(panel: Panel): void {
  if (panel !== state.panel) setState({ panel, cuts: [], ...(panel === "split" && { page: "graph" }) });
}
