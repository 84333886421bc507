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

const MOST_PORTS = 40;

function Ports({ side, rows }: { side: "inputs" | "outputs"; rows: ValueRow[] }) {
  return (
    <Section title={side === "inputs" ? "Inputs" : "Outputs"}>
      {rows.slice(0, MOST_PORTS).map(({ name, dtype, type, shape }, index) => (
        <div key={index} className="field">
          <div className="row spread">
            <Link text={name} onClick={() => revealValue(name)} />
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
  const add = () => openDialog(<OperationDialog name="setMetadata" />);
  return (
    <Section title="Metadata" action={<IconButton icon="add" label="Add metadata" onClick={add} />}>
      <dl className="facts">
        <Fact name="Description">
          <EditableText
            label="Description"
            value={info.docString}
            onCommit={(text) => edit("setDocString", { text })}
          />
        </Fact>
        {info.metadata.map(({ key, value }, index) => (
          <Fact key={index} name={key}>
            <EditableText
              label={key}
              value={value}
              onCommit={(text) => edit("setMetadata", { entries: { [key]: text } })}
            />
          </Fact>
        ))}
      </dl>
    </Section>
  );
}

export function ModelInspector() {
  const { name } = useDoc();
  const { data: info, error } = useInfo();
  if (!info) return <p className="section error">{error}</p>;
  const inner = [
    info.subgraphCount > 0 && counted(info.subgraphCount, "subgraph"),
    info.functions.length > 0 && counted(info.functions.length, "function"),
  ].filter(Boolean);
  return (
    <>
      <Section>
        <h2 className="wrap">{name}</h2>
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
              <Link text={inner.join(", ")} onClick={() => openDialog(<ScopePicker />)} />
            </Fact>
          )}
        </dl>
      </Section>
      <Ports side="inputs" rows={info.inputs} />
      <Ports side="outputs" rows={info.outputs} />
      {info.symbols.length > 0 && (
        <Section title="Symbols">
          <dl className="facts">
            {info.symbols.slice(0, MOST_PORTS).map(({ name: symbol }) => (
              <Fact key={symbol} name={symbol}>
                <EditableText
                  label={`Symbol ${symbol}`}
                  value=""
                  placeholder="A size, or a new name"
                  onCommit={(dim) => edit("setSymbols", { values: { [symbol]: dim } })}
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
