import { groundOf, SMALLEST_SCALE, type Frame } from "./frame.js";
import type { Rectangle } from "./geometry.js";
import type { Item, Picture, Wire } from "./picture.js";

type Context = CanvasRenderingContext2D;

interface Label extends Rectangle {
  text: string;
}

const HEIGHT = 11;
const GAP = 6;

/** A label is placed when it first comes into view, and then stays. */
const placements = new WeakMap<Picture, { shapes: Frame["labels"]; labels: Map<Item, Label | undefined> }>();

function setLabelFont(context: Context, { palette }: Frame): void {
  context.font = `10px ${palette.font}`;
  context.textAlign = "left";
}

function paintLabel(context: Context, { palette }: Frame, label: Label, group: Item | undefined): void {
  context.fillStyle = groundOf(group, palette);
  context.globalAlpha = 0.8;
  context.fillRect(label.x - 1, label.y, label.width + 2, label.height);
  context.globalAlpha = 1;
  context.fillStyle = palette.muted;
  context.fillText(label.text, label.x, label.y + HEIGHT / 2 + 0.5);
}

/** Whether a wire bends that way as soon as it leaves the card. */
function bendsTowards(item: Item, side: 1 | -1): boolean {
  const bends = ({ points }: Wire, y: number) =>
    points[1] === y && side * ((points[2] as number) - (points[0] as number)) > 1;
  return item.edgesOut.some(({ wires, start }) => wires.some((wire) => bends(wire, start.y)));
}

const overlap = (a: Rectangle, b: Rectangle | undefined) =>
  b !== undefined && a.x < b.x + b.width + GAP && b.x < a.x + a.width + GAP && Math.abs(a.y - b.y) < HEIGHT;

/** On the side where nothing is in the way, and shortened if there is none. */
function placeLabel(context: Context, frame: Frame, item: Item, placed: Map<Item, Label | undefined>) {
  const { edgesOut } = item;
  const shapes = [...new Set(edgesOut.map(({ name }) => frame.labels.get(name) ?? ""))].filter(Boolean);
  if (shapes.length === 0) return undefined;
  const whole = shapes.length > 2 ? `${shapes[0]} and ${edgesOut.length - 1} more` : shapes.join(", ");
  const ports = edgesOut.map(({ start }) => start.x).sort((a, b) => a - b);
  const y = item.y + item.height + 4;
  const nearby = frame.picture.itemsIn({ x: item.x - 400, y: item.y, width: item.width + 800, height: item.height });
  const isFree = (label: Label) =>
    frame.picture.itemsIn(label).every(({ kind }) => kind === "openGroup") &&
    !nearby.some((other) => overlap(label, placed.get(other)));
  for (let length = whole.length; length > 0; length -= 2) {
    const text = length === whole.length ? whole : `${whole.slice(0, length)}…`;
    const { width } = context.measureText(text);
    const sides = [(ports.at(-1) as number) + GAP, (ports[0] as number) - GAP - width];
    if (bendsTowards(item, 1) && !bendsTowards(item, -1)) sides.reverse();
    const label = sides.map((x) => ({ text, x, y, width, height: HEIGHT })).find(isFree);
    if (label) return label;
  }
  return undefined;
}

/** The shapes of each card's results. */
export function paintShapes(context: Context, frame: Frame, items: Item[]): void {
  if (frame.transform.k < SMALLEST_SCALE.rows) return;
  let placement = placements.get(frame.picture);
  if (placement?.shapes !== frame.labels) {
    placement = { shapes: frame.labels, labels: new Map() };
    placements.set(frame.picture, placement);
  }
  setLabelFont(context, frame);
  for (const item of items) {
    if (!placement.labels.has(item)) placement.labels.set(item, placeLabel(context, frame, item, placement.labels));
    const label = placement.labels.get(item);
    if (label) paintLabel(context, frame, label, item.parent);
  }
}

/** A wire that is not drawn to its source says what it carries. */
export function paintStubNames(context: Context, frame: Frame, wires: Wire[]): void {
  setLabelFont(context, frame);
  for (const { stub, edge, points, target } of wires) {
    if (!stub) continue;
    const place = { x: (points[0] as number) + GAP, y: (points[1] as number) - HEIGHT / 2, height: HEIGHT };
    paintLabel(
      context,
      frame,
      { text: edge.name, ...place, width: context.measureText(edge.name).width },
      target?.parent,
    );
  }
}
