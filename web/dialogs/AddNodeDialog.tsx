import { stringifyJson, type NewNodes, type OperatorName, type OperatorSchema, type OperatorSlot } from "onnxsmith";
import { useState } from "react";
import { applyEdit } from "../actions/edit.js";
import { shownScope } from "../actions/graph-edits.js";
import { revealNewNode } from "../actions/navigation.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { closeDialog, openDialog } from "../state/store.js";
import { Field } from "../widgets/Field.js";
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

function NodeForm({ schema, edge }: { schema: OperatorSchema; edge: string }) {
  const { opType, domain } = schema;
  const [name, setName] = useState("");
  const [typedInputs, setInputs] = useState(schema.inputs.length > 0 ? [edge] : []);
  const [attributes, setAttributes] = useState<Record<string, string>>({});
  const [inline, setInline] = useState(edge !== "" && schema.inputs.length > 0);
  const inputs = Array.from(typedInputs.slice(0, typedInputs.findLastIndex(Boolean) + 1), (input = "") => input);

  async function add() {
    const given = Object.entries(attributes).filter(([, text]) => text !== "");
    const node = { opType, domain: domain || undefined, name: name || undefined, inputs, ...shownScope() };
    const args = { ...node, attributes: given.length > 0 ? Object.fromEntries(given) : undefined };
    const report = await (inline ? applyEdit("insertNode", { on: inputs[0], ...args }) : applyEdit("addNode", args));
    closeDialog();
    await revealNewNode((report as Partial<NewNodes>).outputs?.[0]);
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
              placeholder={typesText(slot)}
              onChange={(text) => setInputs(Object.assign([...inputs], { [index]: text }))}
            />
          )}
        </Field>
      ))}
      {schema.inputs.length > 0 && (
        <label className="row">
          <input type="checkbox" checked={inline} onChange={({ target }) => setInline(target.checked)} />
          Insert it on its first input, so that the readers of that value read its result
        </label>
      )}
      {schema.attributes.map(({ name: attribute, type, required, default: fallback }) => (
        <Field key={attribute} label={attribute} required={required}>
          {(id) => (
            <input
              id={id}
              value={attributes[attribute] ?? ""}
              placeholder={fallback === undefined ? type : `${type}, ${stringifyJson(fallback)} by default`}
              onChange={({ target }) => setAttributes({ ...attributes, [attribute]: target.value })}
            />
          )}
        </Field>
      ))}
      <Field label="Node name">
        {(id) => <input id={id} value={name} placeholder={opType} onChange={({ target }) => setName(target.value)} />}
      </Field>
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
  const { data } = useQuery("listOperators", {});
  const choices = (data?.operators ?? []).map((operator) => ({
    title: operator.opType,
    tag: `${operator.domain || "ai.onnx"} ${operator.sinceVersion}`,
    choose: () => openDialog(<AddNodeDialog {...operator} />),
  }));
  const custom = {
    title: "An operator of a custom domain",
    choose: () => openDialog(<OperationDialog name="addNode" />),
  };
  return <ListPicker title="Add a node" choices={data ? [...choices, custom] : undefined} />;
}
