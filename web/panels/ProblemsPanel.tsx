import type { Problem } from "onnxsmith";
import { edit } from "../actions/edit.js";
import { bringIntoView } from "../actions/navigation.js";
import { addDataFiles } from "../actions/reopen.js";
import { chooseFiles } from "../files/choose.js";
import { exactly, inWords } from "../format.js";
import { useDoc, useInfo } from "../state/context.js";
import { updateDoc, type Selection } from "../state/store.js";
import { Button } from "../widgets/Button.js";
import { Icon } from "../widgets/Icon.js";
import { Section } from "../widgets/Section.js";

const MOST_PROBLEMS = 200;

function culpritOf({ nodeId, value, graphId }: Problem): Selection | undefined {
  if (nodeId !== undefined) return { kind: "nodes", ids: [nodeId] };
  return value === undefined ? undefined : { kind: "value", name: value, graph: graphId };
}

function ProblemEntry({ problem }: { problem: Problem }) {
  const doc = useDoc();
  const { op, ...args } = problem.repair ?? { op: undefined };
  const culprit = culpritOf(problem);

  function show(selection: Selection) {
    updateDoc(doc, { selection });
    return bringIntoView(selection);
  }

  return (
    <li className="entry stack">
      <b className={`row ${problem.severity}`}>
        <Icon name="alert" />
        {inWords(problem.severity)}
      </b>
      <p className="wrap">{problem.message}</p>
      <div className="row flowing">
        {op && <Button onClick={() => edit(op, args)}>{`Repair: ${inWords(op).toLowerCase()}`}</Button>}
        {problem.code === "MISSING_DATA" && (
          <Button onClick={async () => addDataFiles(doc, await chooseFiles({ multiple: true }))}>Add the file</Button>
        )}
        {culprit && (
          <Button look="quiet" onClick={() => show(culprit)}>
            Show
          </Button>
        )}
      </div>
    </li>
  );
}

export function ProblemsPanel() {
  const { data: info, error } = useInfo();
  if (!info) return <p className="section error">{error}</p>;
  const { problems } = info;
  return (
    <Section>
      {problems.length === 0 && (
        <p className="row good">
          <Icon name="check" /> No problems found.
        </p>
      )}
      <ul className="stack" aria-label="Problems">
        {problems.slice(0, MOST_PROBLEMS).map((problem, index) => (
          <ProblemEntry key={index} problem={problem} />
        ))}
      </ul>
      {problems.length > MOST_PROBLEMS && <p className="muted">and {exactly(problems.length - MOST_PROBLEMS)} more</p>}
    </Section>
  );
}
