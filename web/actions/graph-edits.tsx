// Edits made by pointing at the graph.
import type { CallOptions, ViewNode, ViewValue } from "onnxsmith";
import { counted } from "../format.js";
import type { Item, Row } from "../graph/picture.js";
import { notify } from "../state/notices.js";
import { ask } from "../state/queries.js";
import { openDialog, type Doc } from "../state/store.js";
import { attempt } from "../state/tasks.js";
import { ListPicker } from "../widgets/Picker.js";
import { edit } from "./edit.js";
import { keptSelection, select } from "./navigation.js";

interface ValueAddress {
  name: string;
  graph?: number;
}

/** The arguments that name a value. The main graph goes without saying, which keeps recipes short. */
export const scopeOf = ({ inMainGraph, scope }: ViewValue) => (inMainGraph ? {} : { scope });

export function shownScope({ picture }: Doc) {
  return picture && picture.view.path.length > 1 ? { scope: picture.view.scope } : {};
}

const askForValue = (doc: Doc, { name, graph }: ValueAddress, options: CallOptions) =>
  ask(doc.model, "describeValue", { name, graph }, options);

const describeValue = (doc: Doc, address: ValueAddress) =>
  attempt(doc, "Reading the value", (options) => askForValue(doc, address, options));

export const describeNode = (doc: Doc, id: number) =>
  attempt(doc, "Reading the node", (options) => ask(doc.model, "describeNode", { id }, options));

async function editSelectedNodes(doc: Doc, operation: string, args: object): Promise<void> {
  const { model, selection } = doc;
  if (selection?.kind !== "nodes") return;
  const done = await edit(doc, operation, args, async (options) => {
    const { references } = await ask(model, "describeRegion", { ids: selection.ids }, options);
    if (references.length === 0) throw new Error("The selected nodes are no longer in the model.");
    return { nodes: references };
  });
  if (done && keptSelection(doc)) select(doc, undefined);
}

/** `naming` gives the arguments that name the value. */
const editValue = (doc: Doc, address: ValueAddress, operation: string, naming: object) =>
  edit(doc, operation, naming, async (options) => scopeOf(await askForValue(doc, address, options)));

/** The readers of each node read its data input instead. */
export const bypassSelection = (doc: Doc) => editSelectedNodes(doc, "removeNodes", { prune: true });

export const extractSelection = (doc: Doc) => editSelectedNodes(doc, "extract", {});

/** Nodes leave their open edges as inputs and outputs of the model; an output stops being one. */
export async function deleteSelection(doc: Doc): Promise<unknown> {
  const { selection, picture } = doc;
  if (selection?.kind !== "value") return editSelectedNodes(doc, "removeNodes", { reconnect: false, cut: true });
  const has = (kind: string) => picture?.itemWithKey.has(`${kind} ${selection.name}`);
  if (!has("output") && !has("input")) return;
  return editValue(doc, selection, has("output") ? "removeOutputs" : "removeInputs", { names: [selection.name] });
}

export async function exposeSelection(doc: Doc): Promise<unknown> {
  const { selection } = doc;
  if (selection?.kind !== "value") return editSelectedNodes(doc, "exposeValues", {});
  return editValue(doc, selection, "addOutput", { name: selection.name });
}

export const replaceConstantFromFile = (doc: Doc, address: ValueAddress, file: File) =>
  editValue(doc, address, "setConstant", { name: address.name, file });

/** Replaces a constant of this card. It asks which, and whether other readers should change too. */
export async function replaceConstantOfCard(doc: Doc, card: Item, row: Row | undefined, file: File): Promise<unknown> {
  const rows = row?.constant ? [row] : card.rows.filter(({ constant }) => constant !== "");
  if (!rows[0]) {
    const hint = card.kind === "closedGroup" ? "Open the group first." : "Drop it on a row that shows one.";
    return notify("warning", `${card.title} has no constant to replace with ${file.name}`, [hint]);
  }
  if (rows.length > 1) {
    const choices = rows.map((each) => ({
      title: each.label,
      detail: each.constant,
      tag: each.text,
      choose: () => replaceConstantOfCard(doc, card, each, file),
    }));
    return openDialog(doc, <ListPicker title={`Which constant of ${card.title}?`} choices={choices} />);
  }
  const address = { name: rows[0].constant, graph: doc.picture?.view.graph };
  const [value, node] = await Promise.all([describeValue(doc, address), describeNode(doc, card.nodeId)]);
  if (!value || !node) return;
  const forAll = () => replaceConstantFromFile(doc, address, file);
  if (value.consumerCount < 2) return forAll();
  const forOne = () => editValue(doc, address, "setConstant", { name: value.name, file, node: node.reference });
  const choices = [
    { title: "Only for this node", detail: node.name, choose: forOne },
    { title: `For all ${counted(value.consumerCount, "node")} that read it`, choose: forAll },
  ];
  openDialog(doc, <ListPicker title={`${value.name} is shared. Replace it…`} choices={choices} />);
}

const connect = (doc: Doc, value: string, node: ViewNode, toInput: number) =>
  edit(doc, "connect", { value, to: node.reference, toInput });

/** Feeds a value to a node, and asks at which input unless it has only one. */
export async function connectToNode(doc: Doc, value: string, id: number, slot?: number | string): Promise<unknown> {
  const node = await describeNode(doc, id);
  if (!node) return;
  const known = node.inputs.findIndex((input, index) => slot === index || slot === input.slot);
  if (known >= 0 || node.inputs.length === 1) return connect(doc, value, node, Math.max(0, known));
  const choices = node.inputs.map((input, index) => ({
    title: input.slot,
    detail: input.value === undefined ? "empty" : `now ${input.value}`,
    choose: () => connect(doc, value, node, index),
  }));
  openDialog(doc, <ListPicker title={`Which input of ${node.opType}?`} choices={choices} />);
}

/** `slot` is an input's number or name. */
export async function connectToCard(doc: Doc, value: string, card: Item, slot?: number | string): Promise<unknown> {
  if (card.kind === "output") return edit(doc, "connectOutput", { name: card.name, value, ...shownScope(doc) });
  if (card.edgesOut.some(({ name }) => name === value)) return;
  if (card.kind === "node") return connectToNode(doc, value, card.nodeId, slot);
  const hint = card.kind.endsWith("Group")
    ? "Open the group, and drag to a node in it."
    : "Drag to a node or an output.";
  notify("warning", `${card.title} has no input to connect`, [hint]);
}
