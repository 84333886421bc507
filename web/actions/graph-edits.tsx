// Edits made by pointing at the graph.
import type { ViewValue } from "onnxsmith";
import type { Item } from "../graph/picture.js";
import { ask } from "../state/queries.js";
import { activeDoc, getState, openDialog } from "../state/store.js";
import { attempt } from "../state/tasks.js";
import { ListPicker } from "../widgets/Picker.js";
import { edit } from "./edit.js";
import { select } from "./navigation.js";

interface ValueAddress {
  name: string;
  graph?: number;
}

/** The arguments that name a value. The main graph goes without saying, which keeps recipes short. */
export const scopeOf = ({ inMainGraph, scope }: ViewValue) => (inMainGraph ? {} : { scope });

export function shownScope() {
  const view = getState().picture?.view;
  return view && view.path.length > 1 ? { scope: view.scope } : {};
}

const describeValue = ({ name, graph }: ValueAddress) =>
  attempt("Reading the value", (options) => ask(activeDoc().model, "describeValue", { name, graph }, options));

/** Operations' references to the selected nodes. */
export async function selectedNodes() {
  const { model, selection } = activeDoc();
  if (selection?.kind !== "nodes") return undefined;
  const region = await attempt("Reading the selection", (options) =>
    ask(model, "describeRegion", { ids: selection.ids }, options),
  );
  return region?.references;
}

async function editSelectedNodes(operation: string, args: object): Promise<void> {
  const nodes = await selectedNodes();
  if (nodes && (await edit(operation, { nodes, ...args }))) select(undefined);
}

/** The readers of each node read its data input instead. */
export const bypassSelection = () => editSelectedNodes("removeNodes", { prune: true });

export const extractSelection = () => editSelectedNodes("extract", {});

/** Nodes leave their open edges as inputs and outputs of the model; an output stops being one. */
export async function deleteSelection(): Promise<void> {
  const { selection } = activeDoc();
  if (selection?.kind !== "value") return editSelectedNodes("removeNodes", { reconnect: false, cut: true });
  const value = await describeValue(selection);
  if (value?.isOutput) await edit("removeOutputs", { names: [value.name], ...scopeOf(value) });
  else if (value?.isInput) await edit("removeInputs", { names: [value.name], ...scopeOf(value) });
}

export async function exposeSelection(): Promise<void> {
  const { selection } = activeDoc();
  if (selection?.kind !== "value") return editSelectedNodes("exposeValues", {});
  const value = await describeValue(selection);
  if (value) await edit("addOutput", { name: value.name, ...scopeOf(value) });
}

export async function replaceConstantFromFile(address: ValueAddress, file: File): Promise<void> {
  const value = await describeValue(address);
  if (value) await edit("setConstant", { name: value.name, file, ...scopeOf(value) });
}

/** Feeds a value to a card. Without `input`, asks which one, unless the node has only one that carries data. */
export async function connectTo(value: string, target: Item, input?: number): Promise<unknown> {
  if (target.kind === "output") return edit("connectOutput", { name: target.name, value, ...shownScope() });
  if (target.kind !== "node" || target.edgesOut.some(({ name }) => name === value)) return;
  const { model } = activeDoc();
  const node = await attempt("Reading the node", (options) =>
    ask(model, "describeNode", { id: target.nodeId }, options),
  );
  if (!node) return;
  const connect = (toInput: number) => edit("connect", { value, to: node.reference, toInput, ...shownScope() });
  if (input !== undefined) return connect(input);
  const carryingData = node.inputs.filter((slot) => slot.value !== undefined && slot.constant === undefined);
  if (carryingData.length === 1 && carryingData[0]) return connect(node.inputs.indexOf(carryingData[0]));
  const choices = node.inputs.map(({ slot, value: present }, index) => ({
    title: slot,
    detail: present === undefined ? "empty" : `now ${present}`,
    choose: () => connect(index),
  }));
  openDialog(<ListPicker title={`Which input of ${node.opType}?`} choices={choices} />);
}
