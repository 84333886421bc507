import type { SplitPreview } from "onnxsmith";
import { useMemo, useState } from "react";
import { downloadParts, openParts } from "../actions/compose.js";
import { SearchPicker } from "../dialogs/SearchPicker.js";
import { byteSize, counted } from "../format.js";
import { useDoc } from "../state/context.js";
import { useLoaded, type Loader } from "../state/queries.js";
import { openDialog, setState, useStore } from "../state/store.js";
import { Button } from "../widgets/Button.js";
import { Chips } from "../widgets/Chips.js";
import { TextField } from "../widgets/Field.js";
import { Section, Swatch } from "../widgets/Section.js";
import { toggleCut } from "./cuts.js";
import { useMarks } from "./use-marks.js";

const PART_COLORS = ["#f2b01e", "#1fb6c9", "#e86fb6", "#74c043", "#9b87f5"];

const colorOfPart = (index: number) => PART_COLORS[index % PART_COLORS.length] as string;

function Part({ part, color }: { part: SplitPreview["parts"][number]; color: string }) {
  const ports = (list: { name: string; type: string }[]) => list.map(({ name, type }) => `${name} ${type}`).join("\n");
  return (
    <li className="entry stack">
      <div className="row">
        <Swatch color={color} />
        <b className="grow">{part.file}</b>
        <span className="muted small">
          {counted(part.nodeCount, "node")}, {byteSize(part.weightBytes)}
        </span>
      </div>
      <dl className="facts small">
        <dt>Takes</dt>
        <dd className="wrap">{ports(part.inputs)}</dd>
        <dt>Gives</dt>
        <dd className="wrap">{ports(part.outputs)}</dd>
      </dl>
    </li>
  );
}

export function SplitPanel() {
  const doc = useDoc();
  const cuts = useStore((state) => state.cuts);
  const [count, setCount] = useState("");
  const how = useMemo(() => {
    if (cuts.length > 0) return { at: cuts };
    if (count.trim() === "") return undefined;
    return /[a-z]/i.test(count) ? { maxSize: count } : { parts: Number(count) };
  }, [cuts, count]);
  const preview = useMemo<Loader<SplitPreview> | undefined>(
    () => how && ((model, options) => model.previewSplit(how, options)),
    [how],
  );
  const { data, error, loading } = useLoaded("Planning the split", preview);
  const parts = how && data?.parts;
  useMarks(
    useMemo(() => {
      const tints = parts?.flatMap(({ nodeIds }, part) => nodeIds.map((id) => [id, colorOfPart(part)] as const));
      return { nodes: new Map(tints), values: cuts };
    }, [parts, cuts]),
  );
  const find = () =>
    openDialog(
      doc,
      <SearchPicker title="The value to split at" among="values" onPick={({ name }) => toggleCut(name)} />,
    );

  return (
    <>
      <Section>
        <p className="muted">Click edges in the graph to split there.</p>
        <Chips items={cuts} label={(name) => name} onChange={(kept) => setState({ cuts: kept })} />
        <Button icon="search" onClick={find}>
          Find a value
        </Button>
        {cuts.length === 0 && (
          <TextField
            label="Or a number of parts, or a size for each"
            example="3, or 500MB"
            help="They are cut where little crosses."
            text={count}
            onChange={setCount}
          />
        )}
        {how && error && <p className="error wrap">{error}</p>}
      </Section>
      {parts && (
        <Section title="Parts">
          <div className="row flowing">
            <Button look="primary" icon="download" disabled={loading} onClick={() => downloadParts(doc, how)}>
              Download parts
            </Button>
            <Button disabled={loading} onClick={() => openParts(doc, how)}>
              Open parts
            </Button>
          </div>
          <ol className="stack">
            {parts.map((part, index) => (
              <Part key={part.file} part={part} color={colorOfPart(index)} />
            ))}
          </ol>
        </Section>
      )}
    </>
  );
}
