// The results of the queries that serve the page: see src/report/view/.

/** How operations name a graph. */
export type ViewScope = string | Record<string, unknown>;

/** A laid-out graph, in columns. A comment gives the fields of one entry where a column has several. */
export interface GraphView {
  graph: number;
  scope: ViewScope;
  /** From the main graph down to this one. */
  path: { graph: number; title: string }[];
  hasGroups: boolean;
  grouped: boolean;
  /** The keys of the open groups. */
  open: string[];
  width: number;
  height: number;
  families: { name: string; color: string }[];
  metrics: Record<"titleHeight" | "rowHeight" | "rowsPadding" | "sidePadding" | "titleFont" | "rowFont", number>;
  /** x, y, width, height. */
  itemBoxes: Float32Array;
  /** Kind, family, parent item, node id, number of rows. */
  itemFacts: Int32Array;
  /** Title, and the whole name of the node or value, or the group's key. */
  itemTexts: string[];
  /** Label, text, and the name of the constant. */
  rowTexts: string[];
  rowGraphs: Int32Array;
  /** By node id: the item that shows or hides it, or -1. */
  itemOfNode: Int32Array;
  edgeNames: string[];
  edgeSources: Int32Array;
  /** x, y. */
  edgeStarts: Float32Array;
  /** Edge, target item, input index, whether it is a stub, number of points. */
  wireFacts: Int32Array;
  /** x, y. */
  wirePoints: Float32Array;
}

export interface ViewNodeLink {
  id: number;
  graph: number;
  name: string;
  opType: string;
  color: string;
}

export interface ViewGraphLink {
  graph: number;
  name: string;
  nodeCount: number;
}

export interface ViewSlot {
  /** The schema's name for it. */
  slot: string;
  /** Absent, like `type`, if the slot is empty. */
  value?: string;
  type?: string;
  /** A constant's values if they are few, else its shape. */
  constant?: string;
}

export interface ViewNode extends ViewNodeLink {
  reference: ViewScope;
  domain: string;
  docString: string;
  sinceVersion?: number;
  inputs: ViewSlot[];
  outputs: ViewSlot[];
  attributes: { name: string; text: string; editable: boolean; graphs: ViewGraphLink[] }[];
  /** Those that the schema has and the node does not. */
  unsetAttributes: string[];
  metadata: { key: string; value: string }[];
  function?: ViewGraphLink;
}

export interface ViewRegion {
  references: ViewScope[];
  inputs: string[];
  outputs: string[];
}

export interface ViewValue {
  name: string;
  graph: number;
  scope: ViewScope;
  inMainGraph: boolean;
  type: string;
  dtype: string;
  shape: (number | string | null)[] | null;
  isInput: boolean;
  isOutput: boolean;
  producer?: ViewNodeLink;
  consumerCount: number;
  /** The first few hundred. */
  consumers: ViewNodeLink[];
  constant?: {
    elementCount: number;
    byteSize: number;
    dataFile?: string;
    /** Why its data cannot be read. */
    defect?: string;
    /** Its values as `setConstant` reads them, if they are few enough to edit. */
    text?: string;
  };
}

export interface ViewHeatMap {
  rows: number;
  columns: number;
  width: number;
  height: number;
  cells: Float32Array;
}

export type ViewSearchHit =
  | (ViewNodeLink & { kind: "node"; reference: ViewScope })
  | { kind: "value" | "constant" | "input" | "output"; graph: number; name: string };

export interface ViewQueries {
  graphView: GraphView;
  edgeLabels: { labels: string[] };
  describeNode: ViewNode;
  describeRegion: ViewRegion;
  describeValue: ViewValue;
  constantPage: { first: number; elements: string[] };
  heatMap: ViewHeatMap;
  /** `place` is the subgraph or function that a hit lies in. */
  search: { total: number; hits: (ViewSearchHit & { place?: string })[] };
  viewGraphs: { graphs: { graph: number; scope: ViewScope; description: string; nodeCount: number }[] };
  nodesWith: { nodes: ViewNodeLink[] };
  /** Null for a value that no node makes. */
  makers: { ids: (number | null)[] };
  patternText: { text: string };
  locate: { graph: number; node?: number };
}
