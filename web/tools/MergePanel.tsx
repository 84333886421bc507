import type { ModelInfo, ValueRow } from "onnxsmith";
import { useCallback, useState } from "react";
import { mergeDocs } from "../actions/compose.js";
import { useDoc } from "../state/context.js";
import { loadInfo, useLoaded, type Loader } from "../state/queries.js";
import type { Doc } from "../state/store.js";
import { Button } from "../widgets/Button.js";
import { Field, TextField } from "../widgets/Field.js";
import { Section } from "../widgets/Section.js";
import { Tabs, type Tab } from "../widgets/Tabs.js";
import { useOtherModel } from "./OtherModel.js";

/** The output of the same name, or the only output if there is only one input. */
function likelySource(input: ValueRow, first: ModelInfo, second: ModelInfo): string {
  const named = first.outputs.find(({ name }) => name === input.name);
  const sole = first.outputs.length === 1 && second.inputs.length === 1 ? first.outputs[0] : undefined;
  return (named ?? sole)?.name ?? "";
}

/** An open model and its tables. */
interface Side {
  doc: Doc;
  info: ModelInfo;
}

interface PairProps {
  first: Side;
  second: Side;
}

function Pairing({ first, second }: PairProps) {
  const doc = useDoc();
  const [chosen, setChosen] = useState<ReadonlyMap<string, string>>(new Map());
  const sourceOf = (input: ValueRow) => chosen.get(input.name) ?? likelySource(input, first.info, second.info);
  const pairs = second.info.inputs.filter(sourceOf).map((input): [string, string] => [sourceOf(input), input.name]);
  return (
    <Section title="Connections">
      {second.info.inputs.map((input) => (
        <Field key={input.name} label={`${input.name} comes from`} help={input.type}>
          {(id) => (
            <select
              id={id}
              value={sourceOf(input)}
              onChange={({ target }) => setChosen(new Map(chosen).set(input.name, target.value))}
            >
              <option value="">The caller, as an input</option>
              {first.info.outputs.map(({ name, type }) => (
                <option key={name} value={name}>
                  {name} ({type})
                </option>
              ))}
            </select>
          )}
        </Field>
      ))}
      <Button look="primary" icon="merge" onClick={() => mergeDocs(doc, [first.doc, second.doc], { connect: pairs })}>
        {pairs.length > 0 ? "Merge in series" : "Merge side by side"}
      </Button>
    </Section>
  );
}

function Branching({ first, second }: PairProps) {
  const doc = useDoc();
  const [condition, setCondition] = useState("use_cache_branch");
  return (
    <Section title="Branches">
      <TextField
        label="New input that chooses"
        help="Equal weights are stored once."
        text={condition}
        onChange={setCondition}
      />
      <Button look="primary" icon="merge" onClick={() => mergeDocs(doc, [first.doc, second.doc], { condition })}>
        Merge under one If
      </Button>
    </Section>
  );
}

type Way = "series" | "branches";

const WAYS: Tab<Way>[] = [
  { id: "series", title: "In series or side by side" },
  { id: "branches", title: "As branches" },
];

/** Decoders with and without a cache give the same first output from the same first input. */
const areTwins = ({ info: a }: Side, { info: b }: Side): boolean =>
  a.outputs[0]?.name === b.outputs[0]?.name &&
  a.inputs[0]?.name === b.inputs[0]?.name &&
  a.inputs.length !== b.inputs.length;

function Merging({ own, other }: { own: Side; other: Side }) {
  const [way, setWay] = useState<Way>(areTwins(own, other) ? "branches" : "series");
  const [swapped, setSwapped] = useState(false);
  // The decoder with a cache has more inputs, and is the one for `use_cache_branch`.
  const isOtherLikelier = way === "branches" && other.info.inputs.length > own.info.inputs.length;
  const [first, second] = isOtherLikelier === swapped ? [own, other] : [other, own];
  const Form = way === "series" ? Pairing : Branching;
  return (
    <>
      <Section>
        <Tabs label="How to merge" tabs={WAYS} current={way} onChange={setWay} />
        <div className="row">
          <span className="grow wrap">
            {first.doc.title}{" "}
            <span className="muted">
              {way === "series" ? "runs before" : "runs if the new input is true, and otherwise"}
            </span>{" "}
            {second.doc.title}
          </span>
          <Button onClick={() => setSwapped(!swapped)}>Swap</Button>
        </div>
      </Section>
      <Form key={first.doc.id} first={first} second={second} />
    </>
  );
}

function MergingWith({ other }: { other: Doc }) {
  const doc = useDoc();
  const { model } = other;
  const load = useCallback<Loader<[ModelInfo, ModelInfo]>>(
    (own, options) => Promise.all([loadInfo(own, options), loadInfo(model, options)]),
    [model],
  );
  const { data, error } = useLoaded("Reading the models", load);
  if (!data) return <p className="section error">{error}</p>;
  return <Merging own={{ doc, info: data[0] }} other={{ doc: other, info: data[1] }} />;
}

export function MergePanel() {
  const { other, field } = useOtherModel("Merge with", false);
  return (
    <>
      <Section>{field}</Section>
      {other && <MergingWith key={other.id} other={other} />}
    </>
  );
}
