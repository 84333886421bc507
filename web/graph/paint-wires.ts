import { SMALLEST_SCALE, type Frame } from "./frame.js";
import type { Rectangle } from "./geometry.js";
import { paintStubNames } from "./paint-labels.js";
import type { Edge, Wire } from "./picture.js";

type Context = CanvasRenderingContext2D;

const ARROW_LENGTH = 6;

export function bendTo(context: Context, x0: number, y0: number, x1: number, y1: number): void {
  context.bezierCurveTo(x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1);
}

function trace(context: Context, { points, target }: Wire, area: Rectangle, curved: boolean): void {
  for (let at = 0; at + 2 < points.length; at += 2) {
    const [x0, y0, x1] = [points[at] as number, points[at + 1] as number, points[at + 2] as number];
    const y1 = (points[at + 3] as number) - (curved && target && at + 4 === points.length ? ARROW_LENGTH : 0);
    if (y1 < area.y || y0 > area.y + area.height) continue;
    context.moveTo(x0, y0);
    if (curved && x0 !== x1) bendTo(context, x0, y0, x1, y1);
    else context.lineTo(x1, y1);
  }
}

function traceArrow(context: Context, { points }: Wire): void {
  const [x, y] = [points.at(-2) as number, points.at(-1) as number];
  context.moveTo(x, y);
  context.lineTo(x - 3.4, y - ARROW_LENGTH - 0.5);
  context.lineTo(x + 3.4, y - ARROW_LENGTH - 0.5);
}

function stroke(context: Context, frame: Frame, area: Rectangle, wires: Wire[], color: string, width: number): void {
  const curved = frame.transform.k >= SMALLEST_SCALE.outlines;
  context.strokeStyle = context.fillStyle = color;
  context.lineWidth = Math.max(width, (0.6 * width) / frame.transform.k);
  // One path for each wire: a rasteriser is slow on a single path that covers the canvas.
  for (const wire of wires) {
    context.beginPath();
    trace(context, wire, area, curved);
    context.stroke();
    if (!wire.target || !curved) continue;
    context.beginPath();
    traceArrow(context, wire);
    context.fill();
  }
}

function hoveredEdge({ hover }: Frame): Edge | undefined {
  if (hover?.kind === "wire") return hover.wire.edge;
  return hover?.kind === "handle" ? hover.edge : undefined;
}

export function paintWires(context: Context, frame: Frame, area: Rectangle): void {
  const { palette, selectedEdges, selectedItems, cuts } = frame;
  const wires = frame.picture.wiresIn(area);
  const hovered = hoveredEdge(frame);
  const [sole] = selectedItems.size === 1 ? selectedItems : [];
  const touching = new Set(sole ? [...sole.edgesIn, ...sole.edgesOut] : []);
  const near = wires.filter(({ edge }) => edge === hovered || touching.has(edge));
  const selected = wires.filter(({ edge }) => selectedEdges.has(edge));
  const cut = wires.filter(({ edge }) => cuts.has(edge));
  stroke(context, frame, area, wires, palette.wire, 1.2);
  stroke(context, frame, area, near, palette.accent, 1.6);
  stroke(context, frame, area, selected, palette.accent, 2.6);
  stroke(context, frame, area, cut, palette.cut, 3);
  if (frame.transform.k >= SMALLEST_SCALE.rows) paintStubNames(context, frame, wires);
}
