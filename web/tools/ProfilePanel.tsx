import { profile, type NodeTiming, type Profile } from "onnxsmith";
import { useMemo, useState } from "react";
import { revealNode } from "../actions/navigation.js";
import { counted, measure, shapeText } from "../format.js";
import { BarChart } from "../overview/BarChart.js";
import { useDoc } from "../state/context.js";
import { DocState } from "../state/doc-state.js";
import { inform } from "../state/notices.js";
import { loadInfo } from "../state/queries.js";
import { latest, type Doc } from "../state/store.js";
import { about, attempt, requireUnchanged } from "../state/tasks.js";
import { settled } from "../state/turns.js";
import type { Column } from "../tables/columns.js";
import { DataTable } from "../tables/DataTable.js";
import { numbers } from "../tables/table-columns.js";
import { Button, Link } from "../widgets/Button.js";
import { Checkbox } from "../widgets/Field.js";
import { Section } from "../widgets/Section.js";
import { heatOf, Legend } from "./colouring.js";
import { InputFields } from "./run/InputFields.js";
import { chosenInputs, optionsOf } from "./run/inputs.js";
import { useMarks } from "./use-marks.js";

const lastProfile = new DocState<{ busy?: boolean; revision?: number; result?: Profile }>({});

const milliseconds = (time: number) => `${measure(time)} ms`;

async function profileDoc(asked: Doc, optimize: boolean): Promise<void> {
  if (lastProfile.of(latest(asked)).busy) return;
  lastProfile.set(asked, { busy: true });
  const measured = await attempt(asked, "Profiling", async (options) => {
    const doc = await settled(asked);
    await requireUnchanged(doc);
    const { inputs, options: given } = optionsOf(chosenInputs.of(doc), await loadInfo(doc.model, options));
    const onWarning = (text: string) => inform(about(doc, "Profiling"), [text]);
    return {
      revision: doc.revision,
      result: await profile(doc.model, { ...given, inputs, optimize, onWarning, ...options }),
    };
  });
  lastProfile.set(asked, { ...measured });
}

function NodeName({ node: { id, name, output } }: { node: NodeTiming }) {
  const doc = useDoc();
  return id === null ? name || output : <Link text={name || output} onClick={() => revealNode(doc, id)} />;
}

const COLUMNS: Column<NodeTiming>[] = [
  { title: "Node", share: 2.4, text: ({ name, output }) => name || output, render: (node) => <NodeName node={node} /> },
  numbers(
    "ms",
    (node) => node.milliseconds,
    (time) => time.toFixed(3),
  ),
  numbers(
    "%",
    ({ share }) => 100 * share,
    (share) => share.toFixed(1),
  ),
  { title: "Kernel", share: 2, text: ({ kernel }) => kernel },
];

function Timings({ result }: { result: Profile }) {
  const { marks, slowest } = useMemo(() => {
    // A node of a function has a row for each call.
    const times = new Map<number, number>();
    for (const { id, milliseconds: time } of result.nodes) if (id !== null) times.set(id, (times.get(id) ?? 0) + time);
    const most = [...times.values()].reduce((a, b) => Math.max(a, b), 0);
    return { marks: heatOf([...times].map(([id, time]) => ({ id, severity: time / (most || 1) }))), slowest: most };
  }, [result]);
  useMarks(marks);
  const shapes = Object.entries(result.shapes).map(([name, shape]) => `${name} ${shapeText(shape)}`);
  const bars = result.operators.map(({ opType, milliseconds: amount }) => ({ label: opType, amount }));
  return (
    <>
      <Section>
        <h2 role="status">{milliseconds(result.milliseconds)} a run</h2>
        <p className="muted small wrap">
          The mean of {counted(result.runs, "run")} in WebAssembly, on one thread, with{" "}
          {shapes.join(", ") || "no inputs"}.
        </p>
        <Legend least="0 ms" most={milliseconds(slowest)} />
        <BarChart title="Time by operator" bars={bars} format={milliseconds} />
      </Section>
      <div className="layers">
        <DataTable title="Time by node" columns={COLUMNS} rows={result.nodes} />
      </div>
    </>
  );
}

export function ProfilePanel() {
  const doc = useDoc();
  const [optimize, setOptimize] = useState(true);
  const { busy, revision, result } = lastProfile.of(doc);
  return (
    <>
      <form
        className="section stack"
        onSubmit={(event) => {
          event.preventDefault();
          void profileDoc(doc, optimize);
        }}
      >
        <InputFields purpose="run" />
        <Checkbox label="Let the runtime fuse nodes" checked={optimize} onChange={setOptimize} />
        <Button type="submit" look="primary" icon="run" disabled={busy}>
          Time the nodes
        </Button>
      </form>
      {result && revision === doc.revision && <Timings result={result} />}
    </>
  );
}
