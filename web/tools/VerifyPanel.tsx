import type { GeneratedTokens, ValueComparison, VerifyReport } from "onnxsmith";
import { useMemo } from "react";
import { bringIntoView, revealValue } from "../actions/navigation.js";
import { counted, decibels, measure, shapeText } from "../format.js";
import { useDoc } from "../state/context.js";
import type { Column } from "../tables/columns.js";
import { DataTable } from "../tables/DataTable.js";
import { numbers } from "../tables/table-columns.js";
import { Button, Link } from "../widgets/Button.js";
import { Checkbox, TextField } from "../widgets/Field.js";
import { Icon } from "../widgets/Icon.js";
import { Fact, Section } from "../widgets/Section.js";
import { inPageWords } from "../wording.js";
import { useOtherModel } from "./OtherModel.js";
import { InputFields } from "./run/InputFields.js";
import { useMarks } from "./use-marks.js";
import { chosenLimits, lastVerdict, verdictOn, verifyDoc } from "./verification.js";

const MOST_OUTPUTS = 3;

const VERDICTS = {
  same: { tone: "good", text: "The results agree" },
  different: { tone: "error", text: "The results differ" },
  unverified: { tone: "warning", text: "Could not verify" },
};

function ValueLink({ name }: { name: string }) {
  const doc = useDoc();
  return <Link text={name} onClick={() => revealValue(doc, name)} />;
}

function Compared({ value }: { value: ValueComparison }) {
  const tone = value.movedFrom ? "muted" : value.ok ? "good" : "error";
  return (
    <div
      className="row"
      title={value.movedFrom ? `This is what the original calls ${value.movedFrom}.` : value.problem}
    >
      <Icon name={value.ok ? "check" : "alert"} className={tone} />
      <ValueLink name={value.editedName} />
    </div>
  );
}

const LAYER_COLUMNS: Column<ValueComparison>[] = [
  { title: "Value", share: 2.4, text: ({ editedName }) => editedName, render: (value) => <Compared value={value} /> },
  numbers("Error", ({ maxAbsoluteError }) => maxAbsoluteError, measure),
  numbers(
    "dB",
    ({ signalToNoise }) => signalToNoise,
    (ratio) => ratio.toFixed(1),
  ),
  { title: "Operator", share: 2, text: ({ opType = "" }) => opType },
  { title: "Verdict", share: 3, text: ({ ok, problem }) => problem ?? (ok ? "agrees" : "differs") },
];

function OutputEntry({ output }: { output: ValueComparison }) {
  const { problem, shortfall, signalToNoise, topAgreement } = output;
  return (
    <li className="entry stack">
      <Compared value={output} />
      {(problem ?? shortfall) && <p className="error wrap">{problem ?? shortfall}</p>}
      {output.elements > 0 && (
        <dl className="facts small numbers">
          <Fact name="Absolute error">{measure(output.maxAbsoluteError)}</Fact>
          <Fact name="Relative error">{measure(output.maxRelativeError)}</Fact>
          <Fact name="Cosine similarity">{output.cosineSimilarity?.toFixed(6) ?? "–"}</Fact>
          {signalToNoise !== null && <Fact name="Signal to noise">{decibels(signalToNoise)}</Fact>}
          {topAgreement !== undefined && <Fact name="Same top class">{measure(100 * topAgreement)}%</Fact>}
        </dl>
      )}
    </li>
  );
}

/** A decoder has dozens. Those that differ come first. */
function Outputs({ outputs }: { outputs: ValueComparison[] }) {
  const sorted = outputs.toSorted((a, b) => Number(a.ok) - Number(b.ok));
  const rest = sorted.slice(MOST_OUTPUTS);
  const differing = rest.filter(({ ok }) => !ok).length;
  const list = (some: ValueComparison[]) => (
    <ul className="stack">
      {some.map((output) => (
        <OutputEntry key={output.name} output={output} />
      ))}
    </ul>
  );
  return (
    <>
      {list(sorted.slice(0, MOST_OUTPUTS))}
      {rest.length > 0 && (
        <details>
          <summary className="muted">
            {counted(rest.length, "more output")}, {differing > 0 ? `${differing} different` : "none different"}
          </summary>
          {list(rest)}
        </details>
      )}
    </>
  );
}

function Tokens({ tokens: { original, edited, partAt } }: { tokens: GeneratedTokens }) {
  return (
    <figure className="entry stack" aria-label="Generated tokens">
      <p className={partAt === null ? undefined : "error"}>
        With their caches fed back,{" "}
        {partAt === null
          ? `both choose the same ${counted(original.length, "token")}.`
          : `they part at token ${partAt + 1}. Both go on from the original's.`}
      </p>
      <dl className="facts small numbers">
        <Fact name={partAt === null ? "Both" : "Original"}>{original.join(" ")}</Fact>
        {partAt !== null && (
          <Fact name="This model">
            {edited.map((token, index) => (
              <span key={index} className={token === original[index] ? undefined : "error"}>
                {`${token} `}
              </span>
            ))}
          </Fact>
        )}
      </dl>
    </figure>
  );
}

function Outcome({ report }: { report: VerifyReport }) {
  const doc = useDoc();
  const { tone, text } = VERDICTS[report.verdict];
  const { firstDifferenceInEdited: first, firstOverflow, trials, layers, tokens } = report;
  useMarks(useMemo(() => (first === null ? undefined : { values: [first] }), [first]));
  const place = (label: string, name: string | null) =>
    name && (
      <Fact name={label}>
        <Link text={name} onClick={() => bringIntoView(doc, { kind: "value", name })} />
      </Fact>
    );
  return (
    <>
      <Section>
        <h2 className={tone} role="status">
          {text}
        </h2>
        <p className="wrap">{inPageWords(report.reason ?? `Compared in ${counted(trials.length, "trial")}.`)}</p>
        <dl className="facts">
          {place("First difference", first)}
          {place("First overflow", firstOverflow)}
        </dl>
        {tokens && <Tokens tokens={tokens} />}
        <Outputs outputs={report.outputs} />
        {report.notes.map((note) => (
          <p key={note} className="muted small wrap">
            {inPageWords(note)}
          </p>
        ))}
        {trials.length > 0 && (
          <details className="muted small">
            <summary>What it ran on</summary>
            {trials.map(({ shapes, sample }, index) => (
              <p key={index} className="wrap">
                {sample && `${sample}: `}
                {Object.entries(shapes)
                  .map(([name, shape]) => `${name} ${shapeText(shape)}`)
                  .join(", ")}
              </p>
            ))}
          </details>
        )}
      </Section>
      {layers && (
        <div className="layers">
          <DataTable title="Layers" columns={LAYER_COLUMNS} rows={layers} />
        </div>
      )}
    </>
  );
}

export function VerifyPanel() {
  const doc = useDoc();
  const { other, isChosen, field } = useOtherModel("Verify against", true);
  const limits = chosenLimits.of(doc);
  const report = isChosen ? verdictOn(doc, other) : undefined;
  const limit = (name: "atol" | "rtol" | "minSnr" | "trials" | "tokens", label: string, example: string) => (
    <TextField
      label={label}
      example={example}
      text={limits[name]}
      onChange={(text) => chosenLimits.update(doc, { [name]: text })}
    />
  );
  return (
    <>
      <form
        className="section stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (isChosen) void verifyDoc(doc, other);
        }}
      >
        {field}
        <InputFields purpose="verify" />
        <details>
          <summary className="muted">Tolerances</summary>
          <div className="pairs">
            {limit("atol", "Absolute tolerance", "Such as 1e-4")}
            {limit("rtol", "Relative tolerance", "Such as 1e-3")}
            {limit("minSnr", "Or signal to noise", "In dB, such as 40")}
            {limit("trials", "Trials", "3")}
            {limit("tokens", "Tokens to generate", "8, for a decoder")}
          </div>
        </details>
        <Checkbox
          label="Compare every layer"
          checked={limits.layers}
          onChange={(layers) => chosenLimits.update(doc, { layers })}
        />
        <Button type="submit" look="primary" icon="verify" disabled={!isChosen || lastVerdict.of(doc).busy}>
          Run both
        </Button>
      </form>
      {report && <Outcome report={report} />}
    </>
  );
}
