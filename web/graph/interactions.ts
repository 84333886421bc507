// What clicks and drags on the graph do.
import { connectTo } from "../actions/graph-edits.js";
import { select, showGraph, toggleGroup } from "../actions/navigation.js";
import { activeDoc, getState } from "../state/store.js";
import { toggleCut } from "../tools/cuts.js";
import type { Hit } from "./hit-test.js";
import { isGroup, type Item } from "./picture.js";
import type { StageListener } from "./stage.js";

function selectValue(name: string, card?: Item): void {
  select({ kind: "value", name, graph: getState().picture?.view.graph, card: card?.key });
}

const nodesOf = (items: Item[]): number[] => getState().picture?.nodesOf(items) ?? [];

/** `adding` puts it into the selected region, or takes it out. */
export function selectItem(item: Item, adding: boolean): void {
  if (item.kind !== "node" && !isGroup(item)) return selectValue(item.name, item);
  const { selection } = activeDoc();
  const own = nodesOf([item]);
  if (!adding || selection?.kind !== "nodes") return select({ kind: "nodes", ids: own, card: item.key });
  const ids = new Set(selection.ids);
  const present = own.every((id) => ids.has(id));
  for (const id of own) ids[present ? "delete" : "add"](id);
  select(ids.size > 0 ? { kind: "nodes", ids: [...ids] } : undefined);
}

/** Opens or closes a group, or goes into a node's subgraph or function. */
export function enter(item: Item): void {
  const row = item.rows.find(({ graph }) => graph >= 0);
  if (isGroup(item)) toggleGroup(item);
  else if (row) showGraph(row.graph);
}

function click(hit: Hit | undefined, adding: boolean): void {
  if (!hit) {
    if (!adding) select(undefined);
  } else if (hit.kind === "wire" || hit.kind === "handle") {
    const { name } = hit.kind === "wire" ? hit.wire.edge : hit.edge;
    if (getState().panel === "split") toggleCut(name);
    else selectValue(name);
  } else if (hit.kind === "toggle") toggleGroup(hit.item);
  else if (hit.row?.constant && !adding) selectValue(hit.row.constant);
  else if (hit.row && hit.row.graph >= 0 && !adding) showGraph(hit.row.graph);
  else selectItem(hit.item, adding);
}

export const graphListener: StageListener = {
  click,
  doubleClick(hit) {
    if (hit.kind === "item") enter(hit.item);
  },
  enclose(items) {
    const ids = nodesOf(items);
    select(ids.length > 0 ? { kind: "nodes", ids } : undefined);
  },
  connect(edge, onto) {
    if (onto.kind === "item") void connectTo(edge.name, onto.item);
    if (onto.kind !== "wire") return;
    const { target, input } = onto.wire;
    if (target) void connectTo(edge.name, target, input < 0 ? undefined : input);
  },
};
