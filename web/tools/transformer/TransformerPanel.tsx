// The steps from a transformer's export to its release, in their order.
import type { EditReport, FuseResult } from "onnxsmith";
import { edit, redo, undo } from "../../actions/edit.js";
import { OperationDialog } from "../../dialogs/OperationDialog.js";
import { useDoc } from "../../state/context.js";
import { DocState } from "../../state/doc-state.js";
import { latest, openDialog, showPanel, type Doc } from "../../state/store.js";
import { settled } from "../../state/turns.js";
import { Button } from "../../widgets/Button.js";
import { Checkbox, SelectField } from "../../widgets/Field.js";
import { Section } from "../../widgets/Section.js";
import { FuseReport } from "./FuseReport.js";

const OPERATORS = {
  "ONNX Runtime's": { operators: "ort", help: "They suit transformers.js, and whatever else runs on ONNX Runtime." },
  "ONNX's own": { operators: "onnx", help: "They suit any runtime that takes opset 23." },
};

const fusing = new DocState<{ choice: keyof typeof OPERATORS; chunked: boolean; busy?: boolean }>({
  choice: "ONNX Runtime's",
  chunked: false,
});

interface Way {
  operators: unknown;
  chunkedBatches: boolean;
}

/** Its arguments, if the last edit was a fusion and no more. */
function lastFusion({ history: { entries, position } }: Doc): Way | undefined {
  const [step, ...others] = entries[position - 1]?.steps ?? [];
  if (step?.op !== "fuse" || others.length > 0) return undefined;
  return { operators: step.operators ?? "onnx", chunkedBatches: step.chunkedBatches === true };
}

/** It takes the place of a fusion that was the last edit, unless it is refused. */
async function fuseDoc(asked: Doc, { operators, chunkedBatches }: Way): Promise<void> {
  fusing.update(asked, { busy: true });
  const replaces = lastFusion(await settled(asked)) !== undefined;
  if (replaces) await undo(asked);
  const { revision } = latest(asked);
  const report = await edit(asked, "fuse", { operators, ...(chunkedBatches && { chunkedBatches }) });
  if (replaces && !report && latest(asked).revision === revision) await redo(asked);
  fusing.update(asked, { busy: false });
}

function Step({
  title,
  text,
  isDone,
  onClick,
}: {
  title: string;
  text: string;
  isDone?: boolean;
  onClick: () => unknown;
}) {
  return (
    <li className="field">
      <Button icon={isDone ? "check" : undefined} disabled={isDone} onClick={onClick}>
        {title}
      </Button>
      <p className="muted small">{text}</p>
    </li>
  );
}

export function TransformerPanel() {
  const doc = useDoc();
  const { choice, chunked, busy } = fusing.of(doc);
  const { operators, help } = OPERATORS[choice];
  const way = { operators, chunkedBatches: chunked && operators === "ort" };
  const last = lastFusion(doc);
  const isFusedSo = last?.operators === operators && last.chunkedBatches === way.chunkedBatches;
  const reports = doc.reports.slice(0, doc.history.position).flat();
  const report = reports.findLast(({ op }) => op === "fuse") as (EditReport & FuseResult) | undefined;
  const has = (name: string) => reports.some(({ op }) => op === name);
  return (
    <>
      <Section title="Make it faster">
        <SelectField
          label="Operators to fuse attention into"
          choices={Object.keys(OPERATORS) as (keyof typeof OPERATORS)[]}
          choice={choice}
          onChange={(next) => fusing.update(doc, { choice: next })}
        />
        <p className="muted small">{help}</p>
        {operators === "ort" && (
          <Checkbox
            label="Chunked batches"
            checked={chunked}
            onChange={(next) => fusing.update(doc, { chunked: next })}
          />
        )}
        <Button look="primary" icon="transformer" disabled={busy || isFusedSo} onClick={() => fuseDoc(doc, way)}>
          {last && !isFusedSo ? "Fuse this way instead" : "Fuse the model"}
        </Button>
        {report && <FuseReport report={report} />}
      </Section>
      <Section title="Prepare it">
        <ul className="stack">
          <Step
            title="Store tied weights once"
            text="For an embedding table that the last layer reads too."
            onClick={() => edit(doc, "dedupeInitializers", { transposed: true })}
          />
          <Step
            title="Merge two decoders…"
            text="For an export with and without a cache."
            onClick={() => showPanel("merge")}
          />
          <Step
            title="Keep the last logits only"
            text="For a decoder, whose client reads no others."
            isDone={has("keepLastPosition")}
            onClick={() => edit(doc, "keepLastPosition", {})}
          />
          <Step
            title="Add pooling…"
            text="For an encoder that should give one embedding for each text."
            isDone={has("addPooling")}
            onClick={() => openDialog(doc, <OperationDialog name="addPooling" />)}
          />
        </ul>
      </Section>
      <Section title="Release it">
        <Button icon="verify" onClick={() => showPanel("verify")}>
          Verify the edits…
        </Button>
        <Button icon="download" onClick={() => showPanel("variants")}>
          Export variants…
        </Button>
      </Section>
    </>
  );
}
