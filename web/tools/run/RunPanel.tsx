import { writeNpz, type TensorData } from "onnxsmith";
import { useCallback, useMemo, useState } from "react";
import { selectedValue } from "../../actions/navigation.js";
import { download } from "../../files/download.js";
import { counted, stemOf } from "../../format.js";
import { useDoc } from "../../state/context.js";
import { useLoaded, type Loader } from "../../state/queries.js";
import { showPanel } from "../../state/store.js";
import { attempt } from "../../state/tasks.js";
import { Button } from "../../widgets/Button.js";
import { Section } from "../../widgets/Section.js";
import { InputFields } from "./InputFields.js";
import { chosenInputs } from "./inputs.js";
import { lastRun, runModel, type Run } from "./running.js";
import { TensorView } from "./TensorView.js";

const OUTPUTS_SHOWN_AT_FIRST = 3;

type Tensors = Record<string, TensorData>;

function Tensor({ name, tensor, isOutput }: { name: string; tensor: TensorData; isOutput?: boolean }) {
  return (
    <section className="section stack" aria-label={`Values of ${name}`}>
      <b className="wrap">{name}</b>
      <TensorView key={String(tensor.shape)} tensor={tensor} isOutput={isOutput} />
    </section>
  );
}

/** An inner value takes a run of its own on the same inputs, since keeping all of them could take gigabytes. */
function EdgeValues({ run, name }: { run: Run; name: string }) {
  const known = useMemo(() => new Map(Object.entries({ ...run.inputs, ...run.outputs })).get(name), [run, name]);
  const load = useCallback<Loader<Tensors>>(
    (model, options) => model.run(run.inputs, { ...options, outputs: [name] }),
    [run, name],
  );
  const { data, error, loading } = useLoaded(`Computing ${name}`, known ? undefined : load);
  if (known) return <Tensor name={name} tensor={known} isOutput={Object.hasOwn(run.outputs, name)} />;
  if (loading || !data)
    return <p className={`section wrap ${loading ? "muted" : "error"}`}>{loading ? `Computing ${name}…` : error}</p>;
  return Object.entries(data).map(([item, tensor]) => <Tensor key={item} name={item} tensor={tensor} />);
}

function Outputs({ run }: { run: Run }) {
  const [showsAll, setShowsAll] = useState(false);
  const outputs = Object.entries(run.outputs);
  const hidden = showsAll ? 0 : outputs.length - OUTPUTS_SHOWN_AT_FIRST;
  return (
    <>
      {outputs.slice(0, showsAll ? undefined : OUTPUTS_SHOWN_AT_FIRST).map(([name, tensor]) => (
        <Tensor key={name} name={name} tensor={tensor} isOutput />
      ))}
      {hidden > 0 && (
        <Section>
          <Button onClick={() => setShowsAll(true)}>{`Show ${counted(hidden, "more output")}`}</Button>
        </Section>
      )}
    </>
  );
}

export function RunPanel() {
  const doc = useDoc();
  const { run, busy } = lastRun.of(doc);
  const current = run?.revision === doc.revision ? run : undefined;
  const selected = selectedValue(doc);
  const save = (tensors: Tensors, ending: string) =>
    attempt(doc, "Downloading", async () =>
      download(new Blob([await writeNpz(tensors)]), `${stemOf(doc.name)}-${ending}.npz`),
    );
  return (
    <>
      {current && selected !== undefined && <EdgeValues key={selected} run={current} name={selected} />}
      <form
        className="section stack"
        onSubmit={(event) => {
          event.preventDefault();
          void runModel(doc);
        }}
      >
        <InputFields purpose="run" />
        <Button type="submit" look="primary" icon="run" disabled={busy}>
          Run the model
        </Button>
        <Button look="quiet" onClick={() => showPanel("profile")}>
          Find the slow nodes
        </Button>
        {run && !current && <p className="muted">The model has changed since it last ran.</p>}
        {current && current.chosen !== chosenInputs.of(doc) && (
          <p className="warning">These results are for the earlier inputs.</p>
        )}
        {current && (
          <p className="muted" role="status">
            It ran on {current.sample ?? "generated or typed inputs"}. Click any edge for the values that flowed through
            it.
          </p>
        )}
      </form>
      {current && selected === undefined && <Outputs run={current} />}
      {current && (
        <div className="section row flowing">
          <Button icon="download" onClick={() => save(current.outputs, "outputs")}>
            Save the outputs
          </Button>
          <Button icon="download" onClick={() => save(current.inputs, "inputs")}>
            Save the inputs
          </Button>
        </div>
      )}
    </>
  );
}
