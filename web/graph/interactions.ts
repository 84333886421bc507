// What clicks and drags on the graph do.
import { connectToCard } from "../actions/graph-edits.js";
import { select, showGraph, toggleGroup } from "../actions/navigation.js";
import { getState, latest, type Doc } from "../state/store.js";
import { toggleCut } from "../tools/cuts.js";
import type { Hit } from "./hit-test.js";
import { isGroup, type Item } from "./picture.js";
import type { StageListener } from "./stage.js";

export function selectValue(doc: Doc, name: string, where: { card?: string; reader?: number } = {}): void {
  select(doc, { kind: "value", name, graph: doc.picture?.view.graph, ...where });
}

const nodesOf = ({ picture }: Doc, items: Item[]): number[] => picture?.nodesOf(items) ?? [];

/** `adding` puts it into the selected region, or takes it out. */
export function selectItem(doc: Doc, item: Item, adding: boolean): void {
  if (item.kind !== "node" && !isGroup(item)) return selectValue(doc, item.name, { card: item.key });
  const { selection } = doc;
  const own = nodesOf(doc, [item]);
  if (!adding || selection?.kind !== "nodes") return select(doc, { kind: "nodes", ids: own, card: item.key });
  const ids = new Set(selection.ids);
  const present = own.every((id) => ids.has(id));
  for (const id of own) ids[present ? "delete" : "add"](id);
  select(doc, ids.size > 0 ? { kind: "nodes", ids: [...ids] } : undefined);
}

/** Opens or closes a group, or goes into a node's subgraph or function. */
export function enter(doc: Doc, item: Item): void {
  const row = item.rows.find(({ graph }) => graph >= 0);
  if (isGroup(item)) toggleGroup(doc, item);
  else if (row) showGraph(doc, row.graph);
}

/** With the panel for splitting, an edge is a place to cut. */
export function chooseEdge(doc: Doc, name: string, reader?: number): void {
  if (getState().panel === "split") toggleCut(name);
  else selectValue(doc, name, { reader });
}

function click(doc: Doc, hit: Hit | undefined, adding: boolean): void {
  if (!hit) {
    if (!adding) select(doc, undefined);
  } else if (hit.kind === "handle") chooseEdge(doc, hit.edge.name);
  else if (hit.kind === "wire") chooseEdge(doc, hit.wire.edge.name, hit.isBranch ? hit.wire.target?.nodeId : undefined);
  else if (hit.kind === "toggle") toggleGroup(doc, hit.item);
  else if (hit.row?.constant && !adding) selectValue(doc, hit.row.constant);
  else if (hit.row && hit.row.graph >= 0 && !adding) showGraph(doc, hit.row.graph);
  else selectItem(doc, hit.item, adding);
}

export function graphListener(doc: Doc): StageListener {
  return {
    click: (hit, adding) => click(latest(doc), hit, adding),
    doubleClick(hit) {
      if (hit.kind === "item") enter(latest(doc), hit.item);
    },
    enclose(items) {
      const ids = nodesOf(latest(doc), items);
      select(doc, ids.length > 0 ? { kind: "nodes", ids } : undefined);
    },
    connect({ name }, onto) {
      if (onto.kind === "item") {
        void connectToCard(latest(doc), name, onto.item, onto.row?.constant ? onto.row.label : undefined);
      }
      if (onto.kind === "wire" && onto.wire.target)
        void connectToCard(latest(doc), name, onto.wire.target, onto.wire.input);
    },
  };
}
