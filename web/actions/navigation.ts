// Changing what is shown and selected. Nothing here changes a model.
import type { Item } from "../graph/picture.js";
import { ask } from "../state/queries.js";
import { activeDoc, getState, setState, updateDoc, type Selection, type ViewRequest } from "../state/store.js";
import { attempt } from "../state/tasks.js";

/** A tool's panel stays, since its user is pointing at things for it. */
export function select(selection: Selection | undefined): void {
  updateDoc(activeDoc(), { selection });
  if (selection && ["problems", "history"].includes(getState().panel)) setState({ panel: "inspector" });
}

/** Changes how the present graph is drawn, starting from how it is drawn now. */
export function changeView(change: ViewRequest): void {
  const shown = getState().picture?.view;
  updateDoc(activeDoc(), { view: { graph: shown?.graph, grouped: shown?.grouped, open: shown?.open, ...change } });
}

export function toggleGroup({ kind, name, key }: Item): void {
  const others = getState().picture?.view.open.filter((open) => open !== name) ?? [];
  changeView({ open: kind === "closedGroup" ? [...others, name] : others, anchor: key });
}

export function showGraph(graph: number): void {
  updateDoc(activeDoc(), { view: { graph }, selection: undefined });
  setState({ page: "graph" });
}

/** Brings it into view, entering subgraphs and opening groups on the way, and leaves the selection alone. */
export async function bringIntoView(target: Selection): Promise<void> {
  const doc = activeDoc();
  const value = target.kind === "value" ? target.name : undefined;
  const where = target.kind === "value" ? { name: value, graph: target.graph } : { ids: target.ids };
  const place = await attempt("Finding it", (options) => ask(doc.model, "locate", where, options));
  if (!place || getState().activeId !== doc.id) return;
  const { picture } = getState();
  const reveal = place.node === undefined ? [] : [place.node];
  if (picture?.view.graph !== place.graph) updateDoc(doc, { view: { graph: place.graph, reveal } });
  else if (reveal.some((id) => picture.itemOfNode(id)?.kind !== "node")) changeView({ reveal });
  updateDoc(doc, { focus: { node: place.node, value } });
  setState({ page: "graph" });
}

export function reveal(target: Selection): Promise<void> {
  select(target);
  return bringIntoView(target);
}

export const revealNode = (id: number) => reveal({ kind: "nodes", ids: [id] });

export const revealValue = (name: string, graph?: number) => reveal({ kind: "value", name, graph });

/** Selects the node that makes this value in the shown graph. */
export async function revealNewNode(name: string | undefined): Promise<void> {
  if (name === undefined) return;
  const where = { name, graph: getState().picture?.view.graph };
  const place = await attempt("Finding it", (options) => ask(activeDoc().model, "locate", where, options));
  if (place?.node !== undefined) await revealNode(place.node);
}
