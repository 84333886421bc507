import type { ModelInfo, ValueRow } from "onnxsmith";
import { edit } from "../actions/edit.js";
import { revealValue } from "../actions/navigation.js";
import { OperationDialog } from "../dialogs/OperationDialog.js";
import { ScopePicker } from "../dialogs/ScopePicker.js";
import { byteSize, counted, exactly, roughly } from "../format.js";
import { useDoc, useInfo } from "../state/context.js";
import { openDialog } from "../state/store.js";
import { IconButton, Link } from "../widgets/Button.js";
import { EditableText } from "../widgets/EditableText.js";
import { Fact, Section } from "../widgets/Section.js";
import { DimsEditor } from "./DimsEditor.js";
import { SourceFiles } from "./SourceFiles.js";

const MOST_PORTS = 40;

function Ports({ side, rows }: { side: "inputs" | "outputs"; rows: ValueRow[] }) {
  const doc = useDoc();
  return (
    <Section title={side === "inputs" ? "Inputs" : "Outputs"}>
      {rows.slice(0, MOST_PORTS).map(({ name, dtype, type, shape }, index) => (
        <div key={`${index} ${name}`} className="field">
          <div className="row spread">
            <Link text={name} onClick={() => revealValue(doc, name)} />
            <span className="muted">{dtype ?? type}</span>
          </div>
          {dtype && <DimsEditor side={side} name={name} shape={shape} />}
        </div>
      ))}
      {rows.length > MOST_PORTS && <p className="muted">The tables have {exactly(rows.length - MOST_PORTS)} more.</p>}
    </Section>
  );
}

function Metadata({ info }: { info: ModelInfo }) {
  const doc = useDoc();
  const add = () => openDialog(doc, <OperationDialog name="setMetadata" />);
  return (
    <Section title="Metadata" action={<IconButton icon="add" label="Add metadata" onClick={add} />}>
      <dl className="facts">
        <Fact name="Description">
          <EditableText
            multiline
            label="Description"
            value={info.docString}
            onCommit={(text) => edit(doc, "setDocString", { text })}
          />
        </Fact>
        {info.metadata.map(({ key, value }, index) => (
          <Fact key={`${index} ${key}`} name={key}>
            <EditableText
              multiline
              label={key}
              value={value}
              onCommit={(text) => edit(doc, "setMetadata", { entries: { [key]: text } })}
            />
          </Fact>
        ))}
      </dl>
    </Section>
  );
}

export function ModelInspector() {
  const doc = useDoc();
  const { data: info, error } = useInfo();
  if (!info) return <p className="section error">{error}</p>;
  const symbols = info.symbols.filter(({ uses }) => uses.length > 0);
  const inner = [
    info.subgraphCount > 0 && counted(info.subgraphCount, "subgraph"),
    info.functions.length > 0 && counted(info.functions.length, "function"),
  ].filter(Boolean);
  return (
    <>
      <Section>
        <h2 className="wrap">{doc.title}</h2>
        <dl className="facts">
          <Fact name="Producer">{`${info.producerName} ${info.producerVersion}`.trim() || "unknown"}</Fact>
          <Fact name="Opsets">
            {info.opsets.map(({ domain, version }) => `${domain || "ai.onnx"} ${version}`).join(", ")}
          </Fact>
          <Fact name="IR version">{info.irVersion}</Fact>
          <Fact name="Nodes">{exactly(info.totalNodeCount)}</Fact>
          <Fact name="Parameters">
            {roughly(info.parameterCount)} <span className="muted">in {byteSize(info.parameterBytes)}</span>
          </Fact>
          {inner.length > 0 && (
            <Fact name="Holds">
              <Link text={inner.join(", ")} onClick={() => openDialog(doc, <ScopePicker />)} />
            </Fact>
          )}
        </dl>
      </Section>
      <SourceFiles />
      <Ports side="inputs" rows={info.inputs} />
      <Ports side="outputs" rows={info.outputs} />
      {symbols.length > 0 && (
        <Section title="Symbols">
          <dl className="facts">
            {symbols.slice(0, MOST_PORTS).map(({ name: symbol }) => (
              <Fact key={symbol} name={symbol}>
                <EditableText
                  label={`Symbol ${symbol}`}
                  value=""
                  placeholder="A size, or a new name"
                  onCommit={(dim) => edit(doc, "setSymbols", { values: { [symbol]: dim } })}
                />
              </Fact>
            ))}
          </dl>
        </Section>
      )}
      <Metadata info={info} />
    </>
  );
}
