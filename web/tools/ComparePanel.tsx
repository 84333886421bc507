import { diff, type CallOptions, type ChangeKind, type DiffResult, type Model, type NodeChange } from "onnxsmith";
import { useCallback, useEffect, useMemo, useRef, useState, type ReactNode } from "react";
import { bringIntoView } from "../actions/navigation.js";
import { withCounterpart } from "../actions/reopen.js";
import { exactly, measure } from "../format.js";
import { loadLabels, loadPicture } from "../graph/load.js";
import { SecondGraph } from "../graph/SecondGraph.js";
import { useDoc } from "../state/context.js";
import { ask, useLoaded, type Loader } from "../state/queries.js";
import { latest, type Doc, type Marks } from "../state/store.js";
import { Link } from "../widgets/Button.js";
import { Checkbox } from "../widgets/Field.js";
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

const isStructural = ({ change }: { change: ChangeKind }) => change !== "renamed";

/** The two documents as of the last render, for work that should not start again whenever they change a little. */
function usePair(other: Doc | undefined) {
  const doc = useDoc();
  const pair = useRef({ doc, other });
  pair.current = { doc, other };
  return pair;
}

function marksOf({ nodes }: DiffResult, side: "a" | "b"): Marks {
  return {
    nodes: new Map(
      nodes.filter(isStructural).flatMap((node) => (node[side] ? [[node[side].id, COLORS[node.change]]] : [])),
    ),
  };
}

interface DifferencesProps {
  result: DiffResult;
  other: Doc | undefined;
}

/** The model that is compared with, drawn around one of its nodes. Only there can a removed node be seen. */
function Counterpart({ result, other, focus }: DifferencesProps & { focus: number }) {
  const pair = usePair(other);
  const otherModel = other?.model;
  const load = useCallback(
    (_: Model, options: CallOptions) =>
      withCounterpart(pair.current.doc, pair.current.other, options, async (model) => {
        const { graph, node = focus } = await ask(model, "locate", { ids: [focus] }, options);
        const shown = latest(pair.current.doc).picture;
        const request = { graph, grouped: shown?.view.grouped, open: shown?.view.open, reveal: [node] };
        const picture = await loadPicture(model, request, otherModel ? undefined : shown, options);
        return { picture, labels: await loadLabels(model, picture, options), focus: node };
      }),
    [pair, otherModel, focus],
  );
  const { data, error } = useLoaded("Drawing the other model", load);
  const marks = useMemo(() => marksOf(result, "a"), [result]);
  if (error) return <p className="section error wrap">{error}</p>;
  return data && <SecondGraph title={other?.title ?? "Before the edits"} marks={marks} {...data} />;
}

/** With `leads`, the graph goes to the first change without being asked. */
function Differences({ result, other, leads }: DifferencesProps & { leads: boolean }) {
  useMarks(useMemo(() => marksOf(result, "b"), [result]));
  const doc = useDoc();
  const structural = result.nodes.filter(isStructural);
  const [chosen, choose] = useState<NodeChange | undefined>(leads ? structural[0] : undefined);
  const pair = usePair(other);
  useEffect(() => {
    if (chosen?.b) void bringIntoView(pair.current.doc, { kind: "nodes", ids: [chosen.b.id] });
  }, [chosen, pair]);
  const focus = chosen?.a ?? structural.find(({ a }) => a)?.a;
  const nodes = result.nodes.map((node) => {
    const { change, a, b, details } = node;
    const subject = <Link text={`${(b ?? a)?.opType} ${(b ?? a)?.name}`} onClick={() => choose({ ...node })} />;
    return { change, subject, details };
  });
  const weights = result.weights.map(({ change, a, b, summary, largestDifference }) => ({
    change,
    subject: b ? <Link text={b} onClick={() => bringIntoView(doc, { kind: "value", name: b })} /> : a,
    details: [summary ?? (largestDifference ? `by at most ${measure(largestDifference)}` : undefined)],
  }));
  const fields = [...result.interface, ...result.metadata].map(({ change, field, a, b }) => ({
    change,
    subject: field,
    details: [[a, b].filter((side) => side !== undefined).join(" → ")],
  }));
  const renamed = [...fields, ...nodes, ...weights].filter((each) => !isStructural(each));
  return (
    <>
      {result.onlyNames && (
        <p className="section good">The structure and the weights are the same. Only names differ.</p>
      )}
      {focus && <Counterpart result={result} other={other} focus={focus.id} />}
      <Changes title="Nodes" changes={nodes.filter(isStructural)} />
      <Changes title="Weights" changes={weights.filter(isStructural)} />
      <Changes title="Interface and metadata" changes={fields.filter(isStructural)} />
      {renamed.length > 0 && (
        <details>
          <summary className="section muted">{exactly(renamed.length)} only renamed</summary>
          <Changes title="Renamed" changes={renamed} />
        </details>
      )}
    </>
  );
}

export function ComparePanel() {
  const { revision } = useDoc();
  const [firstRevision] = useState(revision);
  const [ignoreNames, setIgnoreNames] = useState(false);
  const { other, isChosen, field } = useOtherModel("Compare with", true);
  const pair = usePair(other);
  const otherModel = other?.model;
  const load = useCallback<Loader<DiffResult>>(
    (model, options) =>
      withCounterpart(pair.current.doc, otherModel && pair.current.other, options, (before) =>
        diff(before, model, { ...options, ignoreNames }),
      ),
    [pair, otherModel, ignoreNames],
  );
  const { data, error, loading } = useLoaded("Comparing", isChosen ? load : undefined);
  return (
    <>
      <Section>
        {field}
        <Checkbox label="Ignore names" checked={ignoreNames} onChange={setIgnoreNames} />
        {isChosen && error && <p className="error wrap">{error}</p>}
      </Section>
      {isChosen &&
        data &&
        !loading &&
        (data.equal ? (
          <p className="section good">The models are the same{ignoreNames && ", names aside"}.</p>
        ) : (
          <Differences result={data} other={other} leads={revision === firstRevision} />
        ))}
    </>
  );
}
