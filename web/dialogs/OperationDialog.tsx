import { operations, stringifyJson, type OperationDeclaration, type ViewScope } from "onnxsmith";
import { useState } from "react";
import { runOperation } from "../actions/operations.js";
import { inWords } from "../format.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { closeDialog } from "../state/store.js";
import { Field } from "../widgets/Field.js";
import { FormDialog } from "./FormDialog.js";
import { ParameterInput, type Entry } from "./ParameterInput.js";

const LONGEST_ANSWER = 100_000;

type Entries = Record<string, Entry>;

/** The selection goes to the first parameter that can take it, if that is required or the operation's first. */
function fromSelection({ parameters }: OperationDeclaration, nodes: ViewScope[], value: string | undefined): Entries {
  const names =
    value === undefined ? nodes.map((node) => (typeof node === "string" ? node : stringifyJson(node))) : [value];
  const [one, many] = value === undefined ? ["node", "nodes"] : ["value", "values"];
  const parameter = parameters.find(
    ({ kind, required }, index) => (required || index === 0) && (kind === many || (kind === one && names.length === 1)),
  );
  if (!parameter || names[0] === undefined) return {};
  return { [parameter.name]: parameter.kind === many ? names : names[0] };
}

function OperationForm({ operation, initial }: { operation: OperationDeclaration; initial: Entries }) {
  const [entries, setEntries] = useState(initial);
  const [answer, setAnswer] = useState<string>();

  async function run() {
    const given = Object.entries(entries).filter(([, entry]) => entry instanceof File || entry.length > 0);
    const text = await runOperation(operation, Object.fromEntries(given));
    if (text === undefined) closeDialog();
    else setAnswer(text.length > LONGEST_ANSWER ? `${text.slice(0, LONGEST_ANSWER)}…` : text);
  }

  return (
    <FormDialog title={inWords(operation.name)} action={operation.kind === "edit" ? "Apply" : "Run"} onSubmit={run}>
      <div>
        <p>{operation.help}</p>
        <p className="muted small">{operation.details}</p>
      </div>
      {operation.parameters.map((parameter) => (
        <Field key={parameter.name} label={inWords(parameter.name)} help={parameter.help} required={parameter.required}>
          {(id) => (
            <ParameterInput
              id={id}
              parameter={parameter}
              entry={entries[parameter.name]}
              onChange={(entry) => setEntries({ ...entries, [parameter.name]: entry })}
            />
          )}
        </Field>
      ))}
      {answer !== undefined && (
        <pre
          key={answer}
          className="export-text"
          role="status"
          ref={(element) => element?.scrollIntoView({ block: "nearest" })}
        >
          {answer}
        </pre>
      )}
    </FormDialog>
  );
}

/** A form for any operation, derived from the registry. */
export function OperationDialog({ name }: { name: string }) {
  const { selection } = useDoc();
  const { data: region, loading } = useQuery(
    "describeRegion",
    selection?.kind === "nodes" ? { ids: selection.ids } : undefined,
  );
  const operation = operations.find((each) => each.name === name);
  if (!operation || (loading && !region)) return null;
  const initial = fromSelection(
    operation,
    region?.references ?? [],
    selection?.kind === "value" ? selection.name : undefined,
  );
  return <OperationForm operation={operation} initial={initial} />;
}
