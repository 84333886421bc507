import { verify, type ValueComparison, type VerifyReport } from "onnxsmith";
import { useMemo, useState } from "react";
import { bringIntoView } from "../actions/navigation.js";
import { withCounterpart } from "../actions/reopen.js";
import { counted, measure } from "../format.js";
import { useDoc } from "../state/context.js";
import { attempt } from "../state/tasks.js";
import { Button, Link } from "../widgets/Button.js";
import { Field } from "../widgets/Field.js";
import { Icon } from "../widgets/Icon.js";
import { Fact, Section } from "../widgets/Section.js";
import { useOtherModel } from "./OtherModel.js";
import { useMarks } from "./use-marks.js";

const VERDICTS = {
  same: { tone: "good", text: "The results agree" },
  different: { tone: "error", text: "The results differ" },
  unverified: { tone: "warning", text: "Could not verify" },
};

const show = (name: string) => bringIntoView({ kind: "value", name });

function OutputEntry({ output }: { output: ValueComparison }) {
  return (
    <li className="entry stack">
      <div className="row">
        <Icon name={output.ok ? "check" : "alert"} className={output.ok ? "good" : "error"} />
        <Link text={output.editedName} onClick={() => show(output.editedName)} />
      </div>
      {output.problem && <p className="error wrap">{output.problem}</p>}
      <dl className="facts small numbers">
        <Fact name="Absolute error">{measure(output.maxAbsoluteError)}</Fact>
        <Fact name="Relative error">{measure(output.maxRelativeError)}</Fact>
        <Fact name="Cosine similarity">{measure(output.cosineSimilarity)}</Fact>
      </dl>
    </li>
  );
}

function Outcome({ report }: { report: VerifyReport }) {
  const { tone, text } = VERDICTS[report.verdict];
  const first = report.firstDifferenceInEdited;
  useMarks(useMemo(() => (first === null ? undefined : { values: [first] }), [first]));
  return (
    <Section>
      <h2 className={tone} role="status">
        {text}
      </h2>
      <p className="wrap">{report.reason ?? `Compared in ${counted(report.trials.length, "trial")}.`}</p>
      {first !== null && (
        <dl className="facts">
          <Fact name="First difference">
            <Link text={first} onClick={() => show(first)} />
          </Fact>
        </dl>
      )}
      <ul className="stack">
        {report.outputs.map((output) => (
          <OutputEntry key={output.name} output={output} />
        ))}
      </ul>
      {report.notes.map((note) => (
        <p key={note} className="muted small wrap">
          {note}
        </p>
      ))}
    </Section>
  );
}

export function VerifyPanel() {
  const doc = useDoc();
  const { other, field } = useOtherModel("Verify against", true);
  const [tolerances, setTolerances] = useState({ atol: "", rtol: "" });
  const [last, setLast] = useState<{ subject: string; report: VerifyReport }>();
  // A verdict is shown only while it is true of what is on the screen.
  const subject = JSON.stringify([doc.revision, other?.id, other?.revision, tolerances]);

  async function run() {
    const given = Object.entries(tolerances).filter(([, text]) => text.trim() !== "");
    const limits = Object.fromEntries(given.map(([name, text]) => [name, Number(text)]));
    const report = await attempt("Verifying", (options) =>
      withCounterpart(doc.source, other?.model, options, (original) =>
        verify(original, doc.model, { ...limits, batch: "edited", ...options }),
      ),
    );
    setLast(report && { subject, report });
    if (report?.firstDifferenceInEdited) await show(report.firstDifferenceInEdited);
  }

  const tolerance = (name: keyof typeof tolerances, label: string) => (
    <Field label={label}>
      {(id) => (
        <input
          id={id}
          placeholder="default"
          value={tolerances[name]}
          onChange={({ target }) => setTolerances({ ...tolerances, [name]: target.value })}
        />
      )}
    </Field>
  );

  return (
    <>
      <Section>
        <p className="muted">Runs both models here, in ONNX Runtime, on the same random inputs.</p>
        {field}
        <div className="row">
          {tolerance("atol", "Absolute tolerance")}
          {tolerance("rtol", "Relative tolerance")}
        </div>
        <Button look="primary" icon="verify" onClick={run}>
          Run both
        </Button>
      </Section>
      {last?.subject === subject && <Outcome report={last.report} />}
    </>
  );
}
