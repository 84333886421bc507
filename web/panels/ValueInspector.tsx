import type { ViewNodeLink, ViewValue } from "onnxsmith";
import { edit } from "../actions/edit.js";
import { deleteSelection, exposeSelection, scopeOf } from "../actions/graph-edits.js";
import { revealNode, select } from "../actions/navigation.js";
import { OperatorPicker } from "../dialogs/AddNodeDialog.js";
import { feedSelection } from "../dialogs/SearchPicker.js";
import { exactly, shapeText } from "../format.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { latest, openDialog } from "../state/store.js";
import { toggleCut } from "../tools/cuts.js";
import { Button, Link } from "../widgets/Button.js";
import { EditableText } from "../widgets/EditableText.js";
import { Fact, Section, Swatch } from "../widgets/Section.js";
import { ConstantStatistics } from "./ConstantStatistics.js";
import { ConstantValues } from "./ConstantValues.js";
import { DimsEditor } from "./DimsEditor.js";

function NodeLink({ id, name, opType, color }: ViewNodeLink) {
  const doc = useDoc();
  return (
    <div className="row">
      <Swatch color={color} />
      <span>{opType}</span>
      <Link text={name || "unnamed"} onClick={() => revealNode(doc, id)} />
    </div>
  );
}

function roleOf({ constant, isInput, isOutput }: ViewValue): string {
  if (constant) return "Constant";
  if (isInput) return "Input";
  return isOutput ? "Output" : "Value";
}

function ValueActions({ value }: { value: ViewValue }) {
  const doc = useDoc();
  const { isInput, isOutput, inMainGraph, name } = value;
  const inner = !isInput && !isOutput;
  return (
    <div className="row flowing">
      {inner && <Button onClick={() => exposeSelection(doc)}>Make output</Button>}
      {isOutput && <Button onClick={() => deleteSelection(doc)}>Remove from outputs</Button>}
      <Button icon="add" onClick={() => openDialog(doc, <OperatorPicker />)}>
        Insert
      </Button>
      <Button onClick={() => feedSelection(doc)}>Feed to…</Button>
      {inner && inMainGraph && (
        <Button icon="split" onClick={() => toggleCut(name)}>
          Split here
        </Button>
      )}
    </div>
  );
}

export function ValueInspector({ name, graph }: { name: string; graph: number | undefined }) {
  const doc = useDoc();
  const { data: value, error } = useQuery("describeValue", { name, graph });
  if (!value) return <p className="section muted">{error}</p>;
  const { constant, consumers, consumerCount, dtype, shape, type } = value;
  const side = value.inMainGraph && !constant && ((value.isInput && "inputs") || (value.isOutput && "outputs"));

  async function rename(to: string) {
    const renamed = await edit(doc, "renameValue", { from: name, to, ...(value && scopeOf(value)) });
    const { selection } = latest(doc);
    // The user may have ended the typing by selecting something else.
    if (renamed && selection?.kind === "value" && selection.name === name)
      select(doc, { kind: "value", name: to, graph });
    return renamed;
  }

  return (
    <>
      <Section>
        <h2>{roleOf(value)}</h2>
        <EditableText label="Value name" value={name} onCommit={rename} />
        <dl className="facts">
          <Fact name="Type">{shape ? dtype : type}</Fact>
          {shape && (
            <Fact name="Shape">{side ? <DimsEditor side={side} name={name} shape={shape} /> : shapeText(shape)}</Fact>
          )}
          {constant?.dataFile && <Fact name="Data file">{constant.dataFile}</Fact>}
        </dl>
        {!constant && <ValueActions value={value} />}
      </Section>
      {constant && <ConstantValues value={value} constant={constant} />}
      {constant && !constant.defect && constant.elementCount > 1 && dtype !== "string" && (
        <ConstantStatistics value={value} byteCount={constant.byteSize} />
      )}
      {value.producer && !constant && (
        <Section title="Made by">
          <NodeLink {...value.producer} />
        </Section>
      )}
      {consumerCount > 0 && (
        <Section title="Read by">
          {consumers.map((node) => (
            <NodeLink key={node.id} {...node} />
          ))}
          {consumerCount > consumers.length && (
            <p className="muted">and {exactly(consumerCount - consumers.length)} more</p>
          )}
        </Section>
      )}
    </>
  );
}
