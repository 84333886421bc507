import Flatbush from "flatbush";
import type { GraphView } from "onnxsmith";
import type { Point, Rectangle } from "./geometry.js";

/** In the order of the core's CardKind. */
const KINDS = ["node", "input", "output", "source", "closedGroup", "openGroup"] as const;

export interface Row {
  label: string;
  text: string;
  /** The name of the constant that it shows, or "". */
  constant: string;
  /** The graph that it leads to, or -1. */
  graph: number;
}

export interface Item extends Rectangle {
  index: number;
  kind: (typeof KINDS)[number];
  /** The same in the next picture of this graph. The core's CardKey makes it alike. */
  key: string;
  title: string;
  /** The whole name of the node or value, or the group's key. */
  name: string;
  color: string;
  nodeId: number;
  parent: Item | undefined;
  rows: Row[];
  edgesIn: Edge[];
  edgesOut: Edge[];
}

export interface Edge {
  name: string;
  source: Item;
  start: Point;
  wires: Wire[];
}

export interface Wire {
  edge: Edge;
  /** Undefined if it goes on as another wire. */
  target: Item | undefined;
  input: number;
  stub: boolean;
  /** x and y by turns, running downwards. */
  points: Float32Array;
}

export const isGroup = (item: Item): boolean => item.kind === "closedGroup" || item.kind === "openGroup";

/** Reads a column one entry at a time. */
function reader<T>(column: ArrayLike<T>): () => T {
  let next = 0;
  return () => column[next++] as T;
}

function readItems(view: GraphView): Item[] {
  const [box, fact, rowGraph] = [reader(view.itemBoxes), reader(view.itemFacts), reader(view.rowGraphs)];
  const [text, rowText] = [reader(view.itemTexts), reader(view.rowTexts)];
  const items: Item[] = [];
  for (let index = 0; index < view.itemTexts.length / 2; index++) {
    const kind = KINDS[fact()] ?? "node";
    const color = view.families[fact()]?.color ?? "";
    const [parent, nodeId, title, name] = [items[fact()], fact(), text(), text()];
    const key = kind === "node" ? `node ${nodeId}` : `${kind.endsWith("Group") ? "group" : kind} ${name}`;
    const rows = Array.from({ length: fact() }, () => ({
      label: rowText(),
      text: rowText(),
      constant: rowText(),
      graph: rowGraph(),
    }));
    const bounds = { x: box(), y: box(), width: box(), height: box() };
    items.push({ index, kind, key, title, name, color, nodeId, parent, rows, edgesIn: [], edgesOut: [], ...bounds });
  }
  return items;
}

function readEdges(view: GraphView, items: Item[]): Edge[] {
  const [source, start] = [reader(view.edgeSources), reader(view.edgeStarts)];
  return view.edgeNames.map((name) => {
    const edge: Edge = { name, source: items[source()] as Item, start: { x: start(), y: start() }, wires: [] };
    edge.source.edgesOut.push(edge);
    return edge;
  });
}

function readWires(view: GraphView, items: Item[], edges: Edge[]): Wire[] {
  const fact = reader(view.wireFacts);
  let end = 0;
  return Array.from({ length: view.wireFacts.length / 5 }, () => {
    const [edge, target, input, stub] = [edges[fact()] as Edge, items[fact()], fact(), fact() === 1];
    const wire = { edge, target, input, stub, points: view.wirePoints.subarray(end, (end += 2 * fact())) };
    edge.wires.push(wire);
    target?.edgesIn.push(edge);
    return wire;
  });
}

function boundsOf({ points }: Wire): Rectangle {
  let [left, right] = [Infinity, -Infinity];
  for (let at = 0; at < points.length; at += 2) {
    left = Math.min(left, points[at] as number);
    right = Math.max(right, points[at] as number);
  }
  const top = points[1] as number;
  return { x: left, y: top, width: right - left, height: (points.at(-1) as number) - top };
}

/** Finds the things that touch an area, in their own order. */
function spatialIndex<T>(things: T[], bounds: (thing: T) => Rectangle): (area: Rectangle) => T[] {
  if (things.length === 0) return () => [];
  const index = new Flatbush(things.length);
  for (const { x, y, width, height } of things.map(bounds)) index.add(x, y, x + width, y + height);
  index.finish();
  return ({ x, y, width, height }) =>
    Array.from(Uint32Array.from(index.search(x, y, x + width, y + height)).sort(), (found) => things[found] as T);
}

/** A laid-out graph, as objects that can be looked up by place and by name. */
export class Picture {
  readonly items: Item[];
  readonly edges: Edge[];
  readonly itemsIn: (area: Rectangle) => Item[];
  readonly wiresIn: (area: Rectangle) => Wire[];
  readonly itemWithKey: ReadonlyMap<string, Item>;
  readonly edgeNamed: ReadonlyMap<string, Edge>;

  constructor(readonly view: GraphView) {
    this.items = readItems(view);
    this.edges = readEdges(view, this.items);
    this.itemsIn = spatialIndex(this.items, (item) => item);
    this.wiresIn = spatialIndex(readWires(view, this.items, this.edges), boundsOf);
    this.itemWithKey = new Map(this.items.map((item) => [item.key, item]));
    this.edgeNamed = new Map(this.edges.map((edge) => [edge.name, edge]));
  }

  /** The node's card, or the closed group that hides it. */
  itemOfNode(id: number): Item | undefined {
    return this.items[this.view.itemOfNode[id] ?? -1];
  }

  /** The ids of the nodes that these cards and groups stand for. */
  nodesOf(items: Item[]): number[] {
    const chosen = new Set(items);
    for (const item of this.items) if (item.parent && chosen.has(item.parent)) chosen.add(item);
    const ids: number[] = [];
    this.view.itemOfNode.forEach((index, id) => {
      if (chosen.has(this.items[index] as Item)) ids.push(id);
    });
    return ids;
  }
}
