import {
  stringifyJson,
  type CallOptions,
  type NewNodes,
  type OperatorName,
  type OperatorSchema,
  type OperatorSlot,
  type ViewValue,
} from "onnxsmith";
import { useState } from "react";
import { applyEdit } from "../actions/edit.js";
import { shownScope } from "../actions/graph-edits.js";
import { revealNewNode } from "../actions/navigation.js";
import { useDoc } from "../state/context.js";
import { ask, useQuery } from "../state/queries.js";
import { openDialog } from "../state/store.js";
import { Field, TextField } from "../widgets/Field.js";
import { ListPicker } from "../widgets/Picker.js";
import { FormDialog } from "./FormDialog.js";
import { NameInput } from "./NameInput.js";
import { OperationDialog } from "./OperationDialog.js";

/** The selected value, or the first result of the selected node; null while that is not known. */
function useSelectedValue(): string | null {
  const { selection } = useDoc();
  const id = selection?.kind === "nodes" && selection.ids.length === 1 ? selection.ids[0] : undefined;
  const { data, loading } = useQuery("describeNode", id === undefined ? undefined : { id });
  if (id !== undefined) return loading ? null : (data?.outputs[0]?.value ?? "");
  return selection?.kind === "value" ? selection.name : "";
}

/** A list of inputs always ends in one more empty field. */
function inputSlots({ inputs }: OperatorSchema, filled: number): OperatorSlot[] {
  const last = inputs.at(-1);
  const more = last?.option === "variadic" ? Math.max(0, filled + 1 - inputs.length) : 0;
  return last ? [...inputs, ...Array.from({ length: more }, () => ({ ...last, option: "optional" as const }))] : [];
}

const typesText = ({ types }: OperatorSlot) => types.map((type) => type.replace(/^tensor\((.*)\)$/, "$1")).join(", ");

/** "all" readers of the first input, "none", or the id of the one node that should read the new one. */
function PlaceField({
  value,
  place,
  onChange,
}: {
  value: ViewValue | undefined;
  place: string;
  onChange: (place: string) => void;
}) {
  const readers = value && value.consumerCount + Number(value.isOutput) > 1 ? value.consumers : [];
  return (
    <Field label="Its result goes to">
      {(id) => (
        <select id={id} value={place} onChange={({ target }) => onChange(target.value)}>
          <option value="all">Everything that reads {value?.name ?? "its first input"} now</option>
          {readers.map((reader) => (
            <option key={reader.id} value={reader.id}>
              {`Only ${reader.opType} ${reader.name}`.trim()}
            </option>
          ))}
          <option value="none">Nothing yet</option>
        </select>
      )}
    </Field>
  );
}

function NodeForm({ schema, edge }: { schema: OperatorSchema; edge: string }) {
  const doc = useDoc();
  const { opType, domain } = schema;
  const [name, setName] = useState("");
  const [typedInputs, setInputs] = useState(schema.inputs.length > 0 ? [edge] : []);
  const [attributes, setAttributes] = useState<Record<string, string>>({});
  const branch = doc.selection?.kind === "value" ? doc.selection.reader : undefined;
  const [chosenPlace, setPlace] = useState(edge !== "" && schema.inputs.length > 0 ? String(branch ?? "all") : "none");
  const inputs = Array.from(typedInputs.slice(0, typedInputs.findLastIndex(Boolean) + 1), (input = "") => input);
  // The selected edge stays the place to insert at when the user moves it to another input, as for 1 - x.
  const on = edge !== "" && inputs.includes(edge) ? edge : inputs[0];
  const graph = doc.picture?.view.graph;
  const { data: value } = useQuery("describeValue", on ? { name: on, graph } : undefined);
  const place =
    /^\d/.test(chosenPlace) && value && !value.consumers.some(({ id }) => String(id) === chosenPlace)
      ? "all"
      : chosenPlace;

  async function findBranch(options: CallOptions) {
    const reader = await ask(doc.model, "describeNode", { id: Number(place) }, options);
    return { before: reader.reference, index: reader.inputs.findIndex((slot) => slot.value === on) };
  }

  function apply(args: object) {
    if (place === "none") return applyEdit(doc, "addNode", args);
    return place === "all"
      ? applyEdit(doc, "insertNode", { on, ...args })
      : applyEdit(doc, "insertNode", args, findBranch);
  }

  async function add(close: () => void) {
    const given = Object.entries(attributes).filter(([, text]) => text !== "");
    const node = { opType, domain: domain || undefined, name: name || undefined, inputs, ...shownScope(doc) };
    const report = await apply({ ...node, attributes: given.length > 0 ? Object.fromEntries(given) : undefined });
    close();
    await revealNewNode(doc, (report as Partial<NewNodes>).outputs?.[0]);
  }

  return (
    <FormDialog title={`Add ${opType}`} action="Add" onSubmit={add}>
      {inputSlots(schema, inputs.length).map((slot, index) => (
        <Field key={index} label={`Input ${slot.name}`} required={slot.option !== "optional"}>
          {(id) => (
            <NameInput
              id={id}
              among="values"
              text={inputs[index] ?? ""}
              required={slot.option !== "optional"}
              placeholder={`A value's name, or numbers such as 0.5 or [1, 2] (${typesText(slot)})`}
              onChange={(text) => setInputs(Object.assign([...inputs], { [index]: text }))}
            />
          )}
        </Field>
      ))}
      {schema.inputs.length > 0 && <PlaceField value={value} place={place} onChange={setPlace} />}
      {schema.attributes.map(({ name: attribute, type, required, default: fallback }) => (
        <TextField
          key={attribute}
          label={attribute}
          required={required}
          text={attributes[attribute] ?? ""}
          example={fallback === undefined ? type : `${type}, ${stringifyJson(fallback)} by default`}
          onChange={(text) => setAttributes({ ...attributes, [attribute]: text })}
        />
      ))}
      <TextField label="Node name" text={name} example={opType} onChange={setName} />
    </FormDialog>
  );
}

function AddNodeDialog({ opType, domain }: OperatorName) {
  const { data: schema } = useQuery("getOperator", { opType, domain });
  const edge = useSelectedValue();
  return schema && edge !== null ? <NodeForm schema={schema} edge={edge} /> : null;
}

/** The operators of the model's opsets, each leading to a form made from its schema. */
export function OperatorPicker() {
  const doc = useDoc();
  const { data } = useQuery("listOperators", {});
  const choices = (data?.operators ?? []).map((operator) => ({
    title: operator.opType,
    tag: `${operator.domain || "ai.onnx"} ${operator.sinceVersion}`,
    choose: () => openDialog(doc, <AddNodeDialog {...operator} />),
  }));
  const custom = {
    title: "An operator of a custom domain",
    choose: () => openDialog(doc, <OperationDialog name="addNode" />),
  };
  return <ListPicker title="Add a node" choices={data ? [...choices, custom] : undefined} />;
}
