import { groundOf, SMALLEST_SCALE, type Frame } from "./frame.js";
import type { Rectangle, Size } from "./geometry.js";
import type { Item } from "./picture.js";

type Context = CanvasRenderingContext2D;

const CORNER = 6;
const DISTANT_FONT_PIXELS = 10;
const MOST_DISTANT_TITLES = 120;
/** Any further, and a ring would touch the shape under its card. */
const RING_REACH = 4;

const radiusOf = (item: Item): number =>
  item.kind === "node" ? CORNER : item.kind.endsWith("Group") ? CORNER + 3 : item.height / 2;

function traceBox(context: Context, box: Rectangle, radius: number | number[], outset = 0): void {
  context.beginPath();
  context.roundRect(box.x - outset, box.y - outset, box.width + 2 * outset, box.height + 2 * outset, radius);
}

function fillAndStroke(context: Context, fill: string, stroke: string): void {
  context.fillStyle = fill;
  context.strokeStyle = stroke;
  context.lineWidth = 1;
  context.fill();
  context.stroke();
}

function paintBody(context: Context, { palette, picture }: Frame, item: Item): void {
  if (item.kind === "closedGroup") {
    // A second sheet behind it says that it holds more.
    traceBox(context, { ...item, x: item.x + 4, y: item.y + 4 }, radiusOf(item));
    fillAndStroke(context, `${item.color}30`, `${item.color}80`);
  }
  if (item.kind !== "node" || item.rows.length > 0) {
    traceBox(context, item, radiusOf(item), -0.5);
    context.setLineDash(item.kind === "source" ? [4, 3] : []);
    if (item.rows.length > 0) fillAndStroke(context, palette.card, item.color);
    else fillAndStroke(context, palette.group, palette.wire);
    context.setLineDash([]);
  }
  if (item.kind !== "node") return;
  const lower = item.rows.length > 0 ? 0 : CORNER;
  traceBox(context, { ...item, height: picture.view.metrics.titleHeight }, [CORNER, CORNER, lower, lower]);
  context.fillStyle = item.color;
  context.fill();
}

function paintToggle(context: Context, { palette, hover }: Frame, item: Item, y: number): void {
  const x = item.x + 14;
  context.strokeStyle = hover?.kind === "toggle" && hover.item === item ? palette.accent : palette.muted;
  traceBox(context, { x: x - 6, y: y - 6, width: 12, height: 12 }, 3);
  context.moveTo(x - 3, y);
  context.lineTo(x + 3, y);
  if (item.kind === "closedGroup") {
    context.moveTo(x, y - 3);
    context.lineTo(x, y + 3);
  }
  context.lineWidth = 1.2;
  context.stroke();
}

function paintTitles(context: Context, frame: Frame, items: Item[]): void {
  const { titleFont, titleHeight } = frame.picture.view.metrics;
  context.font = `600 ${titleFont}px ${frame.palette.font}`;
  for (const item of items) {
    const y = item.y + titleHeight / 2 + 0.5;
    const isGroup = item.kind.endsWith("Group");
    context.fillStyle = item.kind === "node" ? "#fff" : frame.palette.text;
    context.textAlign = isGroup ? "left" : "center";
    context.fillText(item.title, item.x + (isGroup ? 26 : item.width / 2), y, item.width - (isGroup ? 32 : 10));
    if (isGroup) paintToggle(context, frame, item, y);
  }
}

/** From afar, titles keep a legible size: on their cards where they fit, and else beside them where there is room. */
function paintDistantTitles(context: Context, { palette, picture, transform }: Frame, items: Item[]): void {
  const size = DISTANT_FONT_PIXELS / transform.k;
  context.font = `600 ${size}px ${palette.font}`;
  context.textAlign = "left";
  for (const item of items) {
    const { width } = context.measureText(item.title);
    const fits = item.kind === "closedGroup" && width < item.width && size < item.height;
    const outer = item.kind === "openGroup" ? item.x - width - size / 2 : item.x + item.width + size / 2;
    const middle = item.y + (item.kind === "openGroup" ? size : item.height) / 2;
    const box = { x: fits ? item.x + (item.width - width) / 2 : outer, y: middle - size / 2, width, height: size };
    if (!fits && picture.itemsIn(box).some(({ kind }) => kind !== "openGroup")) continue;
    context.fillStyle = item.kind === "openGroup" ? palette.muted : palette.text;
    context.fillText(item.title, box.x, middle);
  }
}

function paintRows(context: Context, { picture, palette, hover, selectedConstant }: Frame, items: Item[]): void {
  const { rowFont, rowHeight, rowsPadding, sidePadding, titleHeight } = picture.view.metrics;
  context.font = `${rowFont}px ${palette.font}`;
  for (const item of items) {
    item.rows.forEach((row, index) => {
      const y = item.y + titleHeight + rowsPadding + (index + 0.5) * rowHeight + (item.kind === "node" ? 0 : -4);
      const hovered = hover?.kind === "item" && hover.row === row && row.constant !== "";
      const lit = hovered || row.graph >= 0 || row.constant === selectedConstant;
      context.textAlign = "left";
      context.fillStyle = palette.muted;
      context.fillText(row.label, item.x + sidePadding, y, item.width - 2 * sidePadding);
      context.textAlign = "right";
      context.fillStyle = lit ? palette.accent : palette.text;
      context.fillText(row.text, item.x + item.width - sidePadding, y, item.width - 2 * sidePadding);
    });
  }
}

function paintRing(context: Context, frame: Frame, item: Item, color: string, width: number): void {
  const gap = Math.max(0, RING_REACH - width);
  const lineWidth = Math.max(width, (0.6 * width) / frame.transform.k);
  traceBox(context, item, radiusOf(item) + 3, gap + lineWidth / 2);
  context.strokeStyle = color;
  context.lineWidth = lineWidth;
  context.stroke();
}

/** Open groups, which lie under everything else. */
export function paintFrames(context: Context, { palette, transform }: Frame, items: Item[], area: Rectangle): void {
  for (const item of items) {
    if (item.kind !== "openGroup") continue;
    // Cut to the view, since a frame can be a million pixels tall.
    const y = Math.max(item.y, area.y - 20);
    const height = Math.min(item.y + item.height, area.y + area.height + 20) - y;
    if (height <= 0) continue;
    traceBox(context, { ...item, y, height }, transform.k < SMALLEST_SCALE.outlines ? 0 : radiusOf(item));
    fillAndStroke(context, groundOf(item, palette), palette.border);
  }
}

/** Plain blocks of colour, at least a pixel in size. */
export function paintBlocks(context: Context, frame: Pick<Frame, "palette" | "tints">, items: Item[], pixel: Size) {
  for (const item of items) {
    if (item.kind === "openGroup") continue;
    context.fillStyle =
      frame.tints.get(item) ?? (item.kind === "node" || item.kind === "closedGroup" ? item.color : frame.palette.wire);
    context.fillRect(item.x, item.y, Math.max(item.width, pixel.width), Math.max(item.height, pixel.height));
  }
}

export function paintCards(context: Context, frame: Frame, items: Item[]): void {
  const { transform, palette, hover, tints, selectedItems } = frame;
  if (transform.k < SMALLEST_SCALE.outlines)
    paintBlocks(context, frame, items, { width: 1 / transform.k, height: 1 / transform.k });
  else for (const item of items) if (item.kind !== "openGroup") paintBody(context, frame, item);
  const isDistant = transform.k < SMALLEST_SCALE.rows && transform.k >= SMALLEST_SCALE.outlines;
  if (isDistant && items.length <= MOST_DISTANT_TITLES) paintDistantTitles(context, frame, items);
  else if (transform.k >= SMALLEST_SCALE.titles) paintTitles(context, frame, items);
  if (transform.k >= SMALLEST_SCALE.rows) paintRows(context, frame, items);
  for (const item of items) {
    const tint = tints.get(item);
    if (tint && transform.k >= SMALLEST_SCALE.outlines) paintRing(context, frame, item, tint, 3.5);
    if (selectedItems.has(item)) paintRing(context, frame, item, palette.accent, 2);
  }
  if (hover?.kind === "item") paintRing(context, frame, hover.item, palette.accent, 1);
}
