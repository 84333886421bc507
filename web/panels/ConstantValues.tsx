import type { ViewValue } from "onnxsmith";
import { useState } from "react";
import { downloadConstant } from "../actions/downloads.js";
import { edit } from "../actions/edit.js";
import { replaceConstantFromFile, scopeOf } from "../actions/graph-edits.js";
import { chooseFiles } from "../files/choose.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { Button } from "../widgets/Button.js";
import { EditableText } from "../widgets/EditableText.js";
import { Section } from "../widgets/Section.js";
import { PAGE_LENGTH, Pager, placeOf } from "./Pager.js";

function Cells({ value }: { value: ViewValue }) {
  const doc = useDoc();
  const { name, graph } = value;
  const shape = value.shape as number[];
  const [first, setFirst] = useState(0);
  const { data } = useQuery("constantPage", { name, graph, first, count: PAGE_LENGTH });
  const change = (at: number, text: string) =>
    edit(doc, "setConstant", { name, at: [placeOf(at, shape)], values: text, ...scopeOf(value) });
  return (
    <Pager shape={shape} first={first} shown={data} onMove={setFirst}>
      {(at, text) => (
        <EditableText
          label={`Element ${placeOf(at, shape).join(", ")}`}
          value={text}
          onCommit={(typed) => change(at, typed)}
        />
      )}
    </Pager>
  );
}

export function ConstantValues({ value, constant }: { value: ViewValue; constant: ViewValue["constant"] & {} }) {
  const doc = useDoc();
  const { text, defect } = constant;
  const change = (values: string) => edit(doc, "setConstant", { name: value.name, values, ...scopeOf(value) });

  async function replace() {
    const [file] = await chooseFiles({ accept: ".npy" });
    if (file) await replaceConstantFromFile(doc, value, file);
  }

  return (
    <Section title="Values">
      {defect && <p className="error wrap">{defect}</p>}
      {text !== undefined && <EditableText multiline className="code" label="Values" value={text} onCommit={change} />}
      {text === undefined && !defect && <Cells key={String(value.shape)} value={value} />}
      <div className="row flowing">
        <Button icon="file" title="Or drop a .npy file on the page" onClick={replace}>
          Replace from .npy
        </Button>
        <Button icon="download" disabled={defect !== undefined} onClick={() => downloadConstant(doc, value)}>
          Save .npy
        </Button>
      </div>
    </Section>
  );
}
