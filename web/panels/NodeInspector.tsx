import type { ViewGraphLink, ViewNode, ViewSlot } from "onnxsmith";
import { edit } from "../actions/edit.js";
import { bypassSelection, deleteSelection } from "../actions/graph-edits.js";
import { revealValue, showGraph } from "../actions/navigation.js";
import { OperatorPicker } from "../dialogs/AddNodeDialog.js";
import { openPatternDialog } from "../dialogs/on-demand.js";
import { SearchPicker } from "../dialogs/SearchPicker.js";
import { counted } from "../format.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { openDialog } from "../state/store.js";
import { Button, IconButton, Link } from "../widgets/Button.js";
import { EditableText } from "../widgets/EditableText.js";
import { Fact, Section, Swatch } from "../widgets/Section.js";
import { OperationDialog } from "../dialogs/OperationDialog.js";

const MOST_SLOTS = 100;

function GraphLink({ graph, nodeCount }: ViewGraphLink) {
  const doc = useDoc();
  return <Link text={`${counted(nodeCount, "node")} ›`} onClick={() => showGraph(doc, graph)} />;
}

function Slots({ node, side }: { node: ViewNode; side: "inputs" | "outputs" }) {
  const doc = useDoc();
  const reconnect = ({ slot }: ViewSlot, toInput: number) => {
    const connect = (value: string) => edit(doc, "connect", { value, to: node.reference, toInput });
    openDialog(
      doc,
      <SearchPicker title={`The value to feed to ${slot}`} among="values" onPick={({ name }) => connect(name)} />,
    );
  };
  return (
    <dl className="facts">
      {node[side].slice(0, MOST_SLOTS).map((slot, index) => {
        const { value, type, constant } = slot;
        return (
          <Fact key={index} name={slot.slot}>
            <div className="row spread">
              {value === undefined ? (
                <span className="muted">none</span>
              ) : (
                <Link text={value} onClick={() => revealValue(doc, value, node.graph)} />
              )}
              {side === "inputs" && (
                <IconButton icon="edit" label={`Reconnect ${slot.slot}`} onClick={() => reconnect(slot, index)} />
              )}
            </div>
            <p className="muted small">
              {type}
              {constant && (constant.startsWith("⟨") ? ", constant" : ` = ${constant}`)}
            </p>
          </Fact>
        );
      })}
    </dl>
  );
}

function Attributes({ node }: { node: ViewNode }) {
  const doc = useDoc();
  const field = (name: string, text: string, placeholder?: string) => (
    <EditableText
      label={`Attribute ${name}`}
      value={text}
      placeholder={placeholder}
      onCommit={(value) => edit(doc, "setAttribute", { node: node.reference, name, value })}
    />
  );
  const remove = (name: string) => edit(doc, "removeAttribute", { node: node.reference, name });
  const add = () => openDialog(doc, <OperationDialog name="setAttribute" />);
  return (
    <Section title="Attributes" action={<IconButton icon="add" label="Add an attribute" onClick={add} />}>
      <dl className="facts">
        {node.attributes.map(({ name, text, editable, graphs }, index) => (
          <Fact key={`${index} ${name}`} name={name}>
            <div className="row spread">
              {graphs.map((graph) => (
                <GraphLink key={graph.graph} {...graph} />
              ))}
              {graphs.length === 0 && (editable ? field(name, text) : text)}
              <IconButton icon="close" label={`Remove ${name}`} onClick={() => remove(name)} />
            </div>
          </Fact>
        ))}
        {node.unsetAttributes.map((name) => (
          <Fact key={name} name={name}>
            <div className="unset">{field(name, "", "default")}</div>
          </Fact>
        ))}
      </dl>
    </Section>
  );
}

export function NodeInspector({ id }: { id: number }) {
  const doc = useDoc();
  const { data: node, error } = useQuery("describeNode", { id });
  if (!node) return <p className="section muted">{error}</p>;
  const notes = [...(node.docString ? [{ key: "Description", value: node.docString }] : []), ...node.metadata];
  return (
    <>
      <Section>
        <header className="row spread">
          <h2 className="row wrap">
            <Swatch color={node.color} />
            {node.opType}
          </h2>
          <span className="muted small">
            {node.domain || "ai.onnx"} {node.sinceVersion}
          </span>
        </header>
        <EditableText
          label="Node name"
          value={node.name}
          placeholder="No name"
          onCommit={(to) => edit(doc, "renameNode", { node: node.reference, to })}
        />
        {node.function && (
          <p>
            Calls a function of <GraphLink {...node.function} />
          </p>
        )}
        <div className="row flowing">
          <Button icon="bypass" title="Remove it and join its edges (B)" onClick={() => bypassSelection(doc)}>
            Bypass
          </Button>
          <Button icon="trash" title="Remove it and leave its edges open (Delete)" onClick={() => deleteSelection(doc)}>
            Delete
          </Button>
          <Button icon="add" title="Insert a node after it (A)" onClick={() => openDialog(doc, <OperatorPicker />)}>
            Insert after
          </Button>
          <Button onClick={() => openPatternDialog(doc)}>Replace everywhere…</Button>
        </div>
      </Section>
      <Attributes node={node} />
      <Section title="Inputs">
        <Slots node={node} side="inputs" />
      </Section>
      <Section title="Outputs">
        <Slots node={node} side="outputs" />
      </Section>
      {notes.length > 0 && (
        <Section title="Metadata">
          {notes.map(({ key, value }, index) => (
            <details key={index}>
              <summary className="muted clip">{key}</summary>
              <pre className="wrap">{value}</pre>
            </details>
          ))}
        </Section>
      )}
    </>
  );
}
