import {
  operations,
  stringifyJson,
  type OperationDeclaration,
  type ParameterDeclaration,
  type ViewScope,
} from "onnxsmith";
import { useState } from "react";
import { present } from "../actions/documents.js";
import { runOperation } from "../actions/operations.js";
import { listIn } from "../format.js";
import { InfoContext, useDoc } from "../state/context.js";
import { loadInfo, useLoaded, useQuery } from "../state/queries.js";
import { chosenInputs, samplesOf, samplesText } from "../tools/run/inputs.js";
import { Field } from "../widgets/Field.js";
import { inPageWords, titleOf, wordingOf } from "../wording.js";
import { FormDialog } from "./FormDialog.js";
import { ParameterInput, type Entry } from "./ParameterInput.js";

const LONGEST_ANSWER = 100_000;
/** These come from the answers to the page's questions, and from measuring on samples. */
const NOT_TYPED = ["sizeAnswers", "ranges"];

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

/** Nothing for a field that was left empty. A list of names may be typed without its brackets. */
function argumentOf({ kind }: ParameterDeclaration, entry: Entry | undefined): Entry | undefined {
  if (entry === undefined || (!(entry instanceof File) && Object.keys(entry).length === 0)) return undefined;
  return kind === "strings" && typeof entry === "string" && !entry.trim().startsWith("[") ? listIn(entry) : entry;
}

function OperationForm({ operation, initial }: { operation: OperationDeclaration; initial: Entries }) {
  const doc = useDoc();
  const [entries, setEntries] = useState(initial);
  const [answer, setAnswer] = useState<string>();
  const parameters = operation.parameters.filter(({ aliasOf, name }) => !aliasOf && !NOT_TYPED.includes(name));
  const measures = operation.parameters.some(
    ({ name, kind }) => name === "ranges" || (name === "statistics" && kind === "file"),
  );
  const inputs = chosenInputs.of(doc);

  async function run(close: () => void) {
    const args = parameters.map((parameter) => [parameter.name, argumentOf(parameter, entries[parameter.name])]);
    const { answer: text, made } = await runOperation(doc, operation, {
      ...Object.fromEntries(args.filter(([, given]) => given)),
      ...(measures && samplesOf(inputs)),
    });
    if (text !== undefined) return setAnswer(text.length > LONGEST_ANSWER ? `${text.slice(0, LONGEST_ANSWER)}…` : text);
    close();
    if (made) present(made);
  }

  return (
    <FormDialog title={titleOf(operation.name)} action={operation.kind === "edit" ? "Apply" : "Run"} onSubmit={run}>
      <div>
        <p>{operation.help}</p>
        <p className="muted small">{inPageWords(operation.details ?? "")}</p>
      </div>
      {measures && <p className="wrap">{samplesText(inputs)}</p>}
      {parameters.map((parameter) => {
        const { label, example } = wordingOf(operation.name, parameter);
        return (
          <Field key={parameter.name} label={label} help={inPageWords(parameter.help)} required={parameter.required}>
            {(id) => (
              <ParameterInput
                id={id}
                parameter={parameter}
                example={example}
                entry={entries[parameter.name]}
                onChange={(entry) => setEntries({ ...entries, [parameter.name]: entry })}
              />
            )}
          </Field>
        );
      })}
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
  const listsSizes = operation?.parameters.some(({ kind }) => kind === "dimMap" || kind === "dimsMap");
  const info = useLoaded("Reading the model", listsSizes ? loadInfo : undefined);
  if (!operation || (loading && !region) || (info.loading && !info.data)) return null;
  const initial = fromSelection(
    operation,
    region?.references ?? [],
    selection?.kind === "value" ? selection.name : undefined,
  );
  return (
    <InfoContext value={info}>
      <OperationForm operation={operation} initial={initial} />
    </InfoContext>
  );
}
