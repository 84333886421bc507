import type { Marks, Selection } from "../state/store.js";
import type { Emphasis } from "./frame.js";
import type { Item, Picture } from "./picture.js";

function itemsSelected(picture: Picture, selection: Selection | undefined): (Item | undefined)[] {
  if (!selection) return [];
  if (selection.card) return [picture.itemWithKey.get(selection.card)];
  if (selection.kind === "nodes") return selection.ids.map((id) => picture.itemOfNode(id));
  return ["input", "output", "source"].map((kind) => picture.itemWithKey.get(`${kind} ${selection.name}`));
}

export function selectedIn(picture: Picture, selection: Selection | undefined) {
  const name = selection?.kind === "value" ? selection.name : undefined;
  const edge = name === undefined ? undefined : picture.edgeNamed.get(name);
  return {
    selectedItems: new Set(itemsSelected(picture, selection).filter((item) => item !== undefined)),
    selectedEdges: new Set(edge ? [edge] : []),
    selectedConstant: name,
  } satisfies Partial<Emphasis>;
}

export function markedIn(picture: Picture, marks: Marks | undefined) {
  const tints = new Map<Item, string>();
  for (const [id, color] of marks?.nodes ?? []) {
    const item = picture.itemOfNode(id);
    if (item) tints.set(item, color);
  }
  const cuts = new Set(marks?.values?.flatMap((name) => picture.edgeNamed.get(name) ?? []));
  return { tints, cuts } satisfies Partial<Emphasis>;
}
