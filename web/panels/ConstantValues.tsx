import type { ViewValue } from "onnxsmith";
import { useState } from "react";
import { edit } from "../actions/edit.js";
import { downloadConstant } from "../actions/downloads.js";
import { replaceConstantFromFile, scopeOf } from "../actions/graph-edits.js";
import { chooseFiles } from "../files/choose.js";
import { exactly } from "../format.js";
import { useQuery } from "../state/queries.js";
import { Button } from "../widgets/Button.js";
import { Section } from "../widgets/Section.js";

const PAGE_LENGTH = 18;

function ValuesEditor({ value, text }: { value: ViewValue; text: string }) {
  const [draft, setDraft] = useState(text);
  const apply = () => edit("setConstant", { name: value.name, values: draft, ...scopeOf(value) });
  return (
    <>
      <textarea
        aria-label="Values"
        rows={Math.min(7, Math.max(text.split("\n").length, Math.ceil(text.length / 42)))}
        value={draft}
        onChange={({ target }) => setDraft(target.value)}
        onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && void apply()}
      />
      {draft !== text && (
        <div className="row">
          <Button look="primary" onClick={apply}>
            Apply
          </Button>
          <Button onClick={() => setDraft(text)}>Revert</Button>
        </div>
      )}
    </>
  );
}

function ValuesPager({ value: { name, graph }, length }: { value: ViewValue; length: number }) {
  const [first, setFirst] = useState(0);
  const { data } = useQuery("constantPage", { name, graph, first, count: PAGE_LENGTH });
  const end = Math.min(length, first + PAGE_LENGTH);
  return (
    <>
      <ol className="elements" aria-label="Values">
        {data?.elements.map((element, index) => (
          <li key={index} className="clip" title={`[${first + index}] ${element}`}>
            {element}
          </li>
        ))}
      </ol>
      <div className="row spread muted small">
        <Button look="quiet" disabled={first === 0} onClick={() => setFirst(first - PAGE_LENGTH)}>
          Previous
        </Button>
        {exactly(first + 1)}–{exactly(end)} of {exactly(length)}
        <Button look="quiet" disabled={end === length} onClick={() => setFirst(end)}>
          Next
        </Button>
      </div>
    </>
  );
}

export function ConstantValues({ value, constant }: { value: ViewValue; constant: ViewValue["constant"] & {} }) {
  const { text, defect, elementCount } = constant;

  async function replace() {
    const [file] = await chooseFiles({ accept: ".npy" });
    if (file) await replaceConstantFromFile(value, file);
  }

  return (
    <Section title="Values">
      {defect && <p className="error wrap">{defect}</p>}
      {text !== undefined && <ValuesEditor key={text} value={value} text={text} />}
      {text === undefined && !defect && <ValuesPager key={elementCount} value={value} length={elementCount} />}
      <div className="row flowing">
        <Button icon="file" title="Or drop a .npy file on the page" onClick={replace}>
          Replace from .npy
        </Button>
        <Button icon="download" disabled={defect !== undefined} onClick={() => downloadConstant(value)}>
          Save .npy
        </Button>
      </div>
    </Section>
  );
}
