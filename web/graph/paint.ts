import { SMALLEST_SCALE, type Frame } from "./frame.js";
import { visibleArea, type Point } from "./geometry.js";
import { paintCards, paintFrames } from "./paint-cards.js";
import { paintShapes } from "./paint-labels.js";
import { bendTo, paintWires } from "./paint-wires.js";

type Context = CanvasRenderingContext2D;

/** A card's shapes reach this far to either side, and so into view. */
const LABEL_REACH = 200;

function paintHandle(context: Context, { palette }: Frame, { x, y }: Point, radius: number): void {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fillStyle = palette.card;
  context.strokeStyle = palette.accent;
  context.lineWidth = 2;
  context.fill();
  context.stroke();
}

function paintGesture(context: Context, frame: Frame): void {
  const { drag, hover, palette, transform } = frame;
  context.strokeStyle = context.fillStyle = palette.accent;
  context.lineWidth = (drag?.kind === "marquee" ? 1 : 2) / transform.k;
  context.beginPath();
  if (drag?.kind === "marquee") {
    context.rect(drag.area.x, drag.area.y, drag.area.width, drag.area.height);
    context.stroke();
    context.globalAlpha = 0.1;
    context.fill();
    context.globalAlpha = 1;
  } else if (drag) {
    const { start } = drag.edge;
    context.moveTo(start.x, start.y);
    bendTo(context, start.x, start.y, drag.to.x, drag.to.y);
    context.stroke();
    paintHandle(context, frame, drag.to, 4);
  } else if (hover?.kind === "handle") {
    paintHandle(context, frame, hover.edge.start, 5.5);
  } else if (hover?.kind === "item" && transform.k >= SMALLEST_SCALE.titles) {
    for (const edge of hover.item.edgesOut) paintHandle(context, frame, edge.start, 4);
  }
}

/** Sizes the canvas's pixels to the screen's, and returns its context in CSS pixels. */
export function prepareCanvas(canvas: HTMLCanvasElement, width: number, height: number): Context {
  const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d") as Context;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  return context;
}

/** Paints only what is in view, so the cost does not grow with the graph. */
export function paint(context: Context, frame: Frame): void {
  const { size, transform, picture } = frame;
  context.fillStyle = frame.palette.canvas;
  context.fillRect(0, 0, size.width, size.height);
  context.save();
  context.transform(transform.k, 0, 0, transform.k, transform.x, transform.y);
  context.textBaseline = "middle";
  const area = visibleArea(size, transform);
  const items = picture.itemsIn({
    x: area.x - LABEL_REACH,
    y: area.y - 20,
    width: area.width + 2 * LABEL_REACH,
    height: area.height + 20,
  });
  paintFrames(context, frame, items, area);
  paintWires(context, frame, area);
  paintShapes(context, frame, items);
  paintCards(context, frame, items);
  paintGesture(context, frame);
  context.restore();
}
