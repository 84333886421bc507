import type { Point, Rectangle, Size, Transform } from "./geometry.js";
import type { Hit } from "./hit-test.js";
import type { Edge, Item, Picture } from "./picture.js";

const COLOR_NAMES = ["canvas", "card", "group", "nested", "border", "wire", "text", "muted", "accent", "cut"] as const;

export type Palette = Record<(typeof COLOR_NAMES)[number] | "font", string>;

const palettes = new Map<string, Palette>();

function readPalette(): Palette {
  const style = getComputedStyle(document.documentElement);
  const entries = [...COLOR_NAMES, "font"].map((name) => [name, style.getPropertyValue(`--${name}`)]);
  return Object.fromEntries(entries) as Palette;
}

/** The style sheet's colours, which a canvas cannot read by itself. `theme` is the one that the page has now. */
export function paletteOf(theme: string): Palette {
  const palette = palettes.get(theme) ?? readPalette();
  palettes.set(theme, palette);
  return palette;
}

/** What stands out in the picture. */
export interface Emphasis {
  selectedItems: ReadonlySet<Item>;
  selectedEdges: ReadonlySet<Edge>;
  selectedConstant: string | undefined;
  /** Colours that a tool gives to cards. */
  tints: ReadonlyMap<Item, string>;
  cuts: ReadonlySet<Edge>;
}

/** A drag in progress. */
export type Drag = { kind: "marquee"; area: Rectangle } | { kind: "connection"; edge: Edge; to: Point };

/** All that one painting of the graph depends on. */
export interface Frame extends Emphasis {
  picture: Picture;
  /** Shapes, by the value's name. */
  labels: ReadonlyMap<string, string>;
  palette: Palette;
  size: Size;
  transform: Transform;
  hover?: Hit;
  drag?: Drag;
}

/** Below these scales, detail is too small to read and is left out. */
export const SMALLEST_SCALE = { rows: 0.5, titles: 0.3, outlines: 0.18 };

/** The colour inside an open group, or outside all. Nested ones alternate. */
export function groundOf(group: Item | undefined, palette: Palette): string {
  let tinted = false;
  for (let outer = group; outer; outer = outer.parent) tinted = !tinted;
  return tinted ? palette.nested : palette.canvas;
}
