import { around, distance, type Point } from "./geometry.js";
import { isGroup, type Edge, type Item, type Picture, type Row, type Wire } from "./picture.js";

export type Hit =
  /** The dot where an edge leaves its card, from which a new connection is dragged. */
  | { kind: "handle"; edge: Edge }
  | { kind: "item"; item: Item; row: Row | undefined }
  /** The sign that opens or closes a group. */
  | { kind: "toggle"; item: Item }
  /** `isBranch` says that the edge has forked, and this wire leads to one node alone. */
  | { kind: "wire"; wire: Wire; isBranch: boolean };

const REACH_IN_PIXELS = 7;
const TOGGLE_WIDTH = 26;
const SAMPLES_PER_BEND = 48;

function distanceToWire({ points }: Wire, point: Point, reach: number): number {
  let nearest = Infinity;
  for (let at = 0; at + 2 < points.length; at += 2) {
    const [x0, y0, x1, y1] = points.subarray(at, at + 4) as unknown as [number, number, number, number];
    if (point.y < y0 - reach || point.y > y1 + reach) continue;
    if (x0 === x1) nearest = Math.min(nearest, Math.abs(point.x - x0));
    const samples = x0 === x1 ? 0 : Math.max(SAMPLES_PER_BEND, Math.abs(x1 - x0) / reach);
    for (let sample = 0; sample < samples; sample++) {
      // The curve that paint-wires.ts draws.
      const t = sample / samples;
      const x = x0 + (x1 - x0) * t * t * (3 - 2 * t);
      const y = y0 + (y1 - y0) * t * (1.5 - 1.5 * t + t * t);
      nearest = Math.min(nearest, distance(point, { x, y }));
    }
  }
  return nearest;
}

function nearestWire(picture: Picture, point: Point, reach: number): Wire | undefined {
  let nearest: Wire | undefined;
  let least = reach;
  for (const wire of picture.wiresIn(around(point, reach))) {
    const gap = distanceToWire(wire, point, reach);
    if (gap <= least) [nearest, least] = [wire, gap];
  }
  return nearest;
}

function hitOnItem(picture: Picture, item: Item, point: Point): Hit {
  const { titleHeight, rowsPadding, rowHeight } = picture.view.metrics;
  const inTitle = point.y < item.y + titleHeight;
  if (isGroup(item) && inTitle && point.x < item.x + TOGGLE_WIDTH) return { kind: "toggle", item };
  return { kind: "item", item, row: item.rows[Math.floor((point.y - item.y - titleHeight - rowsPadding) / rowHeight)] };
}

/** What lies at a point of the graph, when it is drawn at `scale`. */
export function hitTest(picture: Picture, point: Point, scale: number): Hit | undefined {
  const reach = REACH_IN_PIXELS / scale;
  const handleReach = Math.min(reach, REACH_IN_PIXELS);
  const edge = picture
    .itemsIn(around(point, handleReach))
    .flatMap((item) => item.edgesOut)
    .find(({ start }) => distance(start, point) <= handleReach);
  if (edge) return { kind: "handle", edge };

  const item = picture.itemsIn(around(point, 0)).at(-1);
  if (item && item.kind !== "openGroup") return hitOnItem(picture, item, point);
  const wire = nearestWire(picture, point, reach);
  if (wire) {
    const { wires } = wire.edge;
    const isApart = (other: Wire) => other === wire || distanceToWire(other, point, reach) > reach;
    return { kind: "wire", wire, isBranch: wires.length > 1 && wire.target?.kind === "node" && wires.every(isApart) };
  }
  return item && point.y < item.y + picture.view.metrics.titleHeight ? hitOnItem(picture, item, point) : undefined;
}
