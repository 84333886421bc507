import type { ModelInfo, ValueRow } from "onnxsmith";
import { useCallback, useState } from "react";
import { mergeDocs } from "../actions/compose.js";
import { useDoc } from "../state/context.js";
import { loadInfo, useLoaded, type Loader } from "../state/queries.js";
import type { Doc } from "../state/store.js";
import { Button } from "../widgets/Button.js";
import { Field, TextField } from "../widgets/Field.js";
import { Section } from "../widgets/Section.js";
import { useOtherModel } from "./OtherModel.js";

/** The output of the same name, or the only output if there is only one input. */
function likelySource(input: ValueRow, first: ModelInfo, second: ModelInfo): string {
  const named = first.outputs.find(({ name }) => name === input.name);
  const sole = first.outputs.length === 1 && second.inputs.length === 1 ? first.outputs[0] : undefined;
  return (named ?? sole)?.name ?? "";
}

function Pairing({ first, second }: { first: Doc; second: Doc }) {
  const doc = useDoc();
  const [firstModel, secondModel] = [first.model, second.model];
  const load = useCallback<Loader<[ModelInfo, ModelInfo]>>(
    (_, options) => Promise.all([loadInfo(firstModel, options), loadInfo(secondModel, options)]),
    [firstModel, secondModel],
  );
  const { data, error } = useLoaded("Reading the models", load);
  const [chosen, setChosen] = useState<ReadonlyMap<string, string>>(new Map());
  if (!data) return <p className="section error">{error}</p>;

  const sourceOf = (input: ValueRow) => chosen.get(input.name) ?? likelySource(input, ...data);
  const pairs = data[1].inputs.filter(sourceOf).map((input): [string, string] => [sourceOf(input), input.name]);
  return (
    <Section title="Connections">
      {data[1].inputs.map((input) => (
        <Field key={input.name} label={`${input.name} comes from`} help={input.type}>
          {(id) => (
            <select
              id={id}
              value={sourceOf(input)}
              onChange={({ target }) => setChosen(new Map(chosen).set(input.name, target.value))}
            >
              <option value="">The caller, as an input</option>
              {data[0].outputs.map(({ name, type }) => (
                <option key={name} value={name}>
                  {name} ({type})
                </option>
              ))}
            </select>
          )}
        </Field>
      ))}
      <Button look="primary" icon="merge" onClick={() => mergeDocs(doc, [first, second], { connect: pairs })}>
        {pairs.length > 0 ? "Merge in series" : "Merge side by side"}
      </Button>
    </Section>
  );
}

function Branching({ first, second }: { first: Doc; second: Doc }) {
  const doc = useDoc();
  const [condition, setCondition] = useState("use_cache_branch");
  return (
    <Section title="Or as two branches">
      <TextField
        label="New input that chooses"
        help={`If it is true, ${first.title} runs, and otherwise ${second.title}. Equal weights are stored once.`}
        text={condition}
        onChange={setCondition}
      />
      <Button onClick={() => mergeDocs(doc, [first, second], { condition })}>Merge under one If</Button>
    </Section>
  );
}

export function MergePanel() {
  const doc = useDoc();
  const { other, field } = useOtherModel("Merge with", false);
  const [otherFirst, setOtherFirst] = useState(false);
  const [first, second] = otherFirst ? [other, doc] : [doc, other];
  return (
    <>
      <Section>
        {field}
        {first && second && (
          <div className="row">
            <span className="grow wrap">
              {first.title} <span className="muted">runs before</span> {second.title}
            </span>
            <Button onClick={() => setOtherFirst(!otherFirst)}>Swap</Button>
          </div>
        )}
      </Section>
      {first && second && <Pairing key={`${first.id} ${second.id}`} first={first} second={second} />}
      {first && second && <Branching first={first} second={second} />}
    </>
  );
}
