import { centreOf, distance, type Rectangle } from "./geometry.js";
import type { Item, Picture } from "./picture.js";

const SIDEWAYS_REACH = 1e6;

function candidates(picture: Picture, from: Item, key: string): Item[] {
  if (key === "ArrowUp") return from.edgesIn.map(({ source }) => source);
  if (key === "ArrowDown") {
    if (from.kind === "openGroup") return picture.items.filter(({ parent }) => parent === from).slice(0, 1);
    return from.edgesOut.flatMap(({ wires }) => wires.flatMap(({ target }) => target ?? []));
  }
  const x = key === "ArrowLeft" ? from.x - SIDEWAYS_REACH - 1 : from.x + from.width + 1;
  const beside = picture.itemsIn({ x, y: from.y, width: SIDEWAYS_REACH, height: from.height });
  return beside.filter(({ kind }) => kind !== "openGroup");
}

/** Where an arrow key leads: up and down follow edges, left and right stay in the row. */
export function neighbour(picture: Picture, from: Item | undefined, key: string, area: Rectangle): Item | undefined {
  if (!from) return picture.itemsIn(area).find(({ kind }) => kind !== "openGroup");
  const gap = (item: Item) => distance(centreOf(item), centreOf(from));
  return candidates(picture, from, key).sort((a, b) => gap(a) - gap(b))[0];
}
