import type { Model } from "../model.js";
import type { Outline, OutlineNode } from "../results/outline.js";
import type { CallOptions, ScopeReference } from "../types.js";

export interface TextOptions extends CallOptions {
  /** Protobuf JSON, ONNX text or protobuf text. */
  format: "json" | "onnxtxt" | "txtpb";
  /** Spaces for each level of JSON; 0 gives one line. Default: 2. */
  indent?: number | undefined;
  /** Write it even if the edits added errors, which is otherwise refused with NEW_ERRORS. */
  force?: boolean | undefined;
  /** Told of what the text leaves out: unknown fields, and external data whose file is missing. */
  onWarning?: ((warning: string) => void) | undefined;
}

/** Graphviz attributes, such as `{ color: "orange" }`. */
export type DotStyle = Record<string, string | number | boolean>;

export interface DotOptions extends CallOptions {
  /** Default: "LR". */
  rankdir?: "TB" | "BT" | "LR" | "RL" | undefined;
  /** The name of the drawing. Default: the graph's. */
  name?: string | undefined;
  /** A subgraph or function to draw in place of the main graph. */
  scope?: ScopeReference | undefined;
  /** Gives each node its doc string as a tooltip. */
  embedDocstring?: boolean | undefined;
  /** For every operator. */
  style?: DotStyle | undefined;
  /** For one operator, on top of `style`. It may replace the `label` too. */
  styleNode?: ((node: OutlineNode, index: number) => DotStyle | undefined) | undefined;
}

/** The whole model in a text form, with external data in place. */
export async function exportText(model: Model, options: TextOptions): Promise<Blob> {
  const { signal, onProgress, onWarning, force, ...args } = options;
  if (!force) await model.checkEdits({ signal, onProgress });
  // As Blobs, the pieces may leave memory.
  const pieces: Blob[] = [];
  const write = (bytes: Uint8Array<ArrayBuffer>): void => void pieces.push(new Blob([bytes]));
  const { warnings } = await model.produce("writeText", args, { signal, onProgress, write });
  for (const warning of warnings) onWarning?.(warning);
  return new Blob(pieces, { type: args.format === "json" ? "application/json" : "text/plain" });
}

/** The graph in Graphviz's language, as onnx.tools.net_drawer draws it. */
export async function exportDot(model: Model, options: DotOptions = {}): Promise<string> {
  const { signal, onProgress, styleNode, ...args } = options;
  const outline = styleNode && (await model.query<Outline>("outline", { scope: args.scope }, { signal, onProgress }));
  const nodeStyles = outline?.nodes.map((node, index) => styleNode?.(node, index) ?? null);
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  await model.query("drawDot", { ...args, nodeStyles }, { signal, onProgress, write: (bytes) => pieces.push(bytes) });
  return new Blob(pieces).text();
}
