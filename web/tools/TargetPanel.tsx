import { operations, type CheckResult, type TargetFit } from "onnxsmith";
import { useMemo } from "react";
import { edit } from "../actions/edit.js";
import { chooseFiles } from "../files/choose.js";
import { counted } from "../format.js";
import { useDoc } from "../state/context.js";
import { DocState } from "../state/doc-state.js";
import { useLoaded, type Loader } from "../state/queries.js";
import { Button } from "../widgets/Button.js";
import { Chips } from "../widgets/Chips.js";
import { SelectField } from "../widgets/Field.js";
import { Section, Swatch } from "../widgets/Section.js";
import { inPageWords, titleOf } from "../wording.js";
import { colorOf, heatOf } from "./colouring.js";
import { NodeStepper } from "./NodeStepper.js";
import { useMarks } from "./use-marks.js";

const OWN_LIST = "only a list of operators";

const TARGETS =
  operations.find(({ name }) => name === "check")?.parameters.find(({ name }) => name === "target")?.choices ?? [];

const chosenTarget = new DocState<{ target: string; allowOps?: File }>({ target: "webgpu" });

function Cause({ cause: { reason, nodeIds, fix } }: { cause: TargetFit["causes"][number] }) {
  const doc = useDoc();
  const { op, ...args } = fix ?? { op: undefined };

  return (
    <li className="entry stack">
      <b className="row">
        <Swatch color={colorOf(1)} />
        {nodeIds.length > 0 ? counted(nodeIds.length, "node") : "The model"}
      </b>
      <p className="wrap sentence">{inPageWords(reason)}</p>
      <div className="row flowing">
        {op && (
          <Button
            className="wordy"
            onClick={() =>
              edit(doc, op, { ...args, ...(op === "lower" && { allowOps: chosenTarget.of(doc).allowOps }) })
            }
          >
            {titleOf(op)}
          </Button>
        )}
        <NodeStepper ids={nodeIds} />
      </div>
    </li>
  );
}

function Fit({ fit }: { fit: TargetFit }) {
  useMarks(
    useMemo(() => heatOf(fit.causes.flatMap(({ nodeIds }) => nodeIds.map((id) => ({ id, severity: 1 })))), [fit]),
  );
  return (
    <Section>
      <p className={`wrap ${fit.causes.length === 0 ? "good" : ""}`} role="status">
        {inPageWords(fit.summary)}
      </p>
      <ul className="stack" aria-label="Causes">
        {fit.causes.map((cause) => (
          <Cause key={cause.reason} cause={cause} />
        ))}
      </ul>
    </Section>
  );
}

export function TargetPanel() {
  const doc = useDoc();
  const { target, allowOps } = chosenTarget.of(doc);
  const load = useMemo<Loader<CheckResult> | undefined>(() => {
    if (target === OWN_LIST && !allowOps) return undefined;
    return (model, options) =>
      model.query("check", { target: target === OWN_LIST ? undefined : target, allowOps }, options);
  }, [target, allowOps]);
  const { data, error, loading } = useLoaded("Checking the target", load);

  async function chooseList() {
    const [file] = await chooseFiles({});
    if (file) chosenTarget.update(doc, { allowOps: file });
  }

  return (
    <>
      <Section>
        <SelectField
          label="Where it will run"
          choices={[...TARGETS, OWN_LIST]}
          choice={target}
          onChange={(name) => chosenTarget.update(doc, { target: name })}
        />
        <Chips
          items={allowOps ? [allowOps] : []}
          label={({ name }) => name}
          onChange={() => chosenTarget.update(doc, { allowOps: undefined })}
        />
        <Button icon="file" onClick={chooseList}>
          Choose a list of allowed operators
        </Button>
        {load && error && <p className="error wrap">{error}</p>}
      </Section>
      {load && !loading && data?.target && <Fit fit={data.target} />}
    </>
  );
}
