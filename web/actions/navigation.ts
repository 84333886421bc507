// Changing what is shown and selected. Nothing here changes a model.
import type { ViewSearchHit } from "onnxsmith";
import type { Item } from "../graph/picture.js";
import { ask } from "../state/queries.js";
import { getState, isActive, latest, setState, updateDoc } from "../state/store.js";
import type { Doc, Selection, ViewRequest } from "../state/store.js";
import { attempt } from "../state/tasks.js";

/** A tool's panel stays, since its user is pointing at things for it. */
export function select(doc: Doc, selection: Selection | undefined): void {
  updateDoc(doc, { selection });
  if (selection && isActive(doc) && ["problems", "history"].includes(getState().panel)) {
    setState({ panel: "inspector" });
  }
}

/** Whether the user has selected nothing else since `doc`. */
export const keptSelection = (doc: Doc): boolean => latest(doc).selection === doc.selection;

/** The selected value, or the first result of the selected card. */
export function selectedValue({ selection, picture }: Doc): string | undefined {
  if (selection?.kind !== "nodes") return selection?.name;
  const card = picture?.itemWithKey.get(selection.card ?? `node ${selection.ids[0]}`);
  return card?.edgesOut[0]?.name;
}

/** Changes how the present graph is drawn, starting from how it is drawn now. */
export function changeView(doc: Doc, change: ViewRequest): void {
  const shown = latest(doc).picture?.view;
  updateDoc(doc, { view: { graph: shown?.graph, grouped: shown?.grouped, open: shown?.open, ...change } });
}

export function toggleGroup(doc: Doc, { kind, name, key }: Item): void {
  const others = latest(doc).picture?.view.open.filter((open) => open !== name) ?? [];
  changeView(doc, { open: kind === "closedGroup" ? [...others, name] : others, anchor: key });
}

export function showGraph(doc: Doc, graph: number): void {
  updateDoc(doc, { view: { graph }, selection: undefined });
  setState({ page: "graph" });
}

/** Closes the group around the selection, or else leaves the subgraph or function. */
export function goUp(doc: Doc): void {
  const { picture, selection } = doc;
  const card = selection?.kind === "nodes" ? picture?.itemOfNode(selection.ids[0] ?? -1) : undefined;
  const outer = picture?.view.path.at(-2);
  if (card?.parent) toggleGroup(doc, card.parent);
  else if (outer) showGraph(doc, outer.graph);
}

/** Brings it into view, entering subgraphs and opening groups on the way, and leaves the selection alone. */
export async function bringIntoView(doc: Doc, target: Selection): Promise<void> {
  const value = target.kind === "value" ? target.name : undefined;
  const where = target.kind === "value" ? { name: value, graph: target.graph } : { ids: target.ids };
  const place = await attempt(doc, "Finding it", (options) => ask(doc.model, "locate", where, options));
  if (!place) return;
  const { picture } = latest(doc);
  const reveal = place.node === undefined ? [] : [place.node];
  if (picture?.view.graph !== place.graph) updateDoc(doc, { view: { graph: place.graph, reveal } });
  else if (reveal.some((id) => picture.itemOfNode(id)?.kind !== "node")) changeView(doc, { reveal });
  updateDoc(doc, { focus: { node: place.node, value } });
  if (isActive(doc)) setState({ page: "graph" });
}

export function reveal(doc: Doc, target: Selection): Promise<void> {
  select(doc, target);
  return bringIntoView(doc, target);
}

export const revealNode = (doc: Doc, id: number) => reveal(doc, { kind: "nodes", ids: [id] });

export const revealValue = (doc: Doc, name: string, graph?: number) => reveal(doc, { kind: "value", name, graph });

export const revealHit = (doc: Doc, hit: ViewSearchHit) =>
  hit.kind === "node" ? revealNode(doc, hit.id) : revealValue(doc, hit.name, hit.graph);

/** Goes to the next match of the last search, or with -1 to the previous one. */
export async function stepThroughMatches(doc: Doc, step: number): Promise<void> {
  const { search: before, model } = latest(doc);
  if (!before || before.total === 0) return;
  const search = { ...before, index: (before.index + step + before.total) % before.total };
  updateDoc(doc, { search });
  const found = await attempt(doc, "Finding it", (options) =>
    ask(model, "search", { text: search.text, first: search.index }, options),
  );
  if (!found || latest(doc).search !== search) return;
  // An edit may have changed the number of matches.
  updateDoc(doc, { search: { ...search, index: Math.min(search.index, found.total - 1), total: found.total } });
  if (found.hits[0]) await revealHit(doc, found.hits[0]);
}

/** Selects the node that makes this value in the shown graph. */
export async function revealNewNode(doc: Doc, name: string | undefined): Promise<void> {
  if (name === undefined) return;
  const where = { name, graph: doc.picture?.view.graph };
  const place = await attempt(doc, "Finding it", (options) => ask(doc.model, "locate", where, options));
  if (place?.node !== undefined && keptSelection(doc)) await revealNode(doc, place.node);
}
