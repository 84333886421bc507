import type { Problem, RecipeStep } from "onnxsmith";
import { edit } from "../actions/edit.js";
import { bringIntoView } from "../actions/navigation.js";
import { giveDataFiles } from "../actions/reopen.js";
import { chooseFiles } from "../files/choose.js";
import { exactly, inWords } from "../format.js";
import { useDoc, useInfo } from "../state/context.js";
import { showPanel, updateDoc, type Selection } from "../state/store.js";
import { Button } from "../widgets/Button.js";
import { Icon } from "../widgets/Icon.js";
import { Section } from "../widgets/Section.js";
import { inPageWords, titleOf } from "../wording.js";

const MOST_PROBLEMS = 200;

function culpritOf({ nodeId, value, graphId }: Problem): Selection | undefined {
  if (nodeId !== undefined) return { kind: "nodes", ids: [nodeId] };
  return value === undefined ? undefined : { kind: "value", name: value, graph: graphId };
}

function ProblemEntry({ problem }: { problem: Problem }) {
  const doc = useDoc();
  const { repair, choices = [], needs, caution, code, message } = problem;
  const apply = ({ op, ...args }: RecipeStep) => edit(doc, op, args);
  const [location] = doc.model.dataFiles.filter((each) => message.includes(`'${each}'`));
  const culprit = culpritOf(problem);

  function show(selection: Selection) {
    updateDoc(doc, { selection });
    return bringIntoView(doc, selection);
  }

  return (
    <li className="entry stack">
      <b className={`row ${problem.severity}`}>
        <Icon name="alert" />
        {inWords(problem.severity)}
      </b>
      <p className="wrap">{inPageWords(message)}</p>
      {caution && <p className="warning wrap">{inPageWords(caution)}</p>}
      {needs && <p className="muted wrap">{inPageWords(needs)}</p>}
      <div className="row flowing">
        {repair && <Button onClick={() => apply(repair)}>{`Repair: ${titleOf(repair.op).toLowerCase()}`}</Button>}
        {choices.map(({ label, step }) => (
          <Button key={label} className="wordy" onClick={() => apply(step)}>
            {label}
          </Button>
        ))}
        {(code === "MISSING_DATA" || location !== undefined) && (
          <Button onClick={async () => giveDataFiles(doc, await chooseFiles({ multiple: true }), location)}>
            Choose the file
          </Button>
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
  const doc = useDoc();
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
      {problems.some(({ repair }) => repair) && (
        <Button
          look="primary"
          title="Applies every repair that keeps the results"
          onClick={() => edit(doc, "repair", {})}
        >
          Repair all that is safe
        </Button>
      )}
      <ul className="stack" aria-label="Problems">
        {problems.slice(0, MOST_PROBLEMS).map((problem, index) => (
          <ProblemEntry key={index} problem={problem} />
        ))}
      </ul>
      {problems.length > MOST_PROBLEMS && <p className="muted">and {exactly(problems.length - MOST_PROBLEMS)} more</p>}
      <Button onClick={() => showPanel("target")}>Check against a target</Button>
    </Section>
  );
}
