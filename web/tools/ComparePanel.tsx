import { diff, type ChangeKind, type DiffResult } from "onnxsmith";
import { useCallback, useMemo, type ReactNode } from "react";
import { bringIntoView } from "../actions/navigation.js";
import { withCounterpart } from "../actions/reopen.js";
import { exactly, measure } from "../format.js";
import { useDoc } from "../state/context.js";
import { useLoaded, type Loader } from "../state/queries.js";
import { Link } from "../widgets/Button.js";
import { Section, Swatch } from "../widgets/Section.js";
import { useOtherModel } from "./OtherModel.js";
import { useMarks } from "./use-marks.js";

const COLORS: Record<ChangeKind, string> = {
  added: "#2fb36b",
  removed: "#e5484d",
  changed: "#f2a71e",
  renamed: "#1fb6c9",
};
const MOST_CHANGES = 150;

interface Change {
  change: ChangeKind;
  subject: ReactNode;
  details: (string | undefined)[];
}

function Changes({ title, changes }: { title: string; changes: Change[] }) {
  if (changes.length === 0) return null;
  return (
    <Section title={title}>
      <ul className="stack">
        {changes.slice(0, MOST_CHANGES).map(({ change, subject, details }, index) => (
          <li key={index}>
            <div className="row">
              <Swatch color={COLORS[change]} />
              <span className="grow clip">{subject}</span>
              <span className="muted small">{change}</span>
            </div>
            <p className="muted small wrap">{details.filter(Boolean).join("\n")}</p>
          </li>
        ))}
      </ul>
      {changes.length > MOST_CHANGES && <p className="muted">and {exactly(changes.length - MOST_CHANGES)} more</p>}
    </Section>
  );
}

function Differences({ result }: { result: DiffResult }) {
  useMarks(
    useMemo(() => {
      const tints = result.nodes.flatMap(({ b, change }) => (b ? [[b.id, COLORS[change]] as const] : []));
      return { nodes: new Map(tints) };
    }, [result]),
  );
  if (result.equal) return <p className="section good">The models are the same.</p>;
  const nodes = result.nodes.map(({ change, a, b, details }) => {
    const text = `${(b ?? a)?.opType} ${(b ?? a)?.name}`;
    const subject = b ? <Link text={text} onClick={() => bringIntoView({ kind: "nodes", ids: [b.id] })} /> : text;
    return { change, subject, details };
  });
  const weights = result.weights.map(({ change, a, b, summary, largestDifference }) => ({
    change,
    subject: b ? <Link text={b} onClick={() => bringIntoView({ kind: "value", name: b })} /> : a,
    details: [summary ?? (largestDifference ? `by at most ${measure(largestDifference)}` : undefined)],
  }));
  const fields = [...result.interface, ...result.metadata].map(({ change, field, a, b }) => ({
    change,
    subject: field,
    details: [[a, b].filter((side) => side !== undefined).join(" → ")],
  }));
  return (
    <>
      <Changes title="Nodes" changes={nodes} />
      <Changes title="Weights" changes={weights} />
      <Changes title="Interface and metadata" changes={fields} />
    </>
  );
}

export function ComparePanel() {
  const { source } = useDoc();
  const { other, field } = useOtherModel("Compare with", true);
  const otherModel = other?.model;
  const load = useCallback<Loader<DiffResult>>(
    (model, options) =>
      withCounterpart({ source }, otherModel && { model: otherModel }, options, (before) =>
        diff(before, model, options),
      ),
    [source, otherModel],
  );
  const { data, error, loading } = useLoaded("Comparing", load);
  return (
    <>
      <Section>
        {field}
        {error && <p className="error wrap">{error}</p>}
      </Section>
      {data && !loading && <Differences result={data} />}
    </>
  );
}
