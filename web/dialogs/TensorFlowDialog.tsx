// Converting a frozen TensorFlow graph: as it stands when it is dropped, and with the user's choices from a form.
import type { CallOptions } from "onnxsmith";
import { fromTensorFlow, readGraphDef, type NodeDef, type TensorFlowOptions } from "onnxsmith/tensorflow";
import { useState } from "react";
import { adopt } from "../actions/compose.js";
import { present } from "../actions/documents.js";
import { listIn, stemOf } from "../format.js";
import { inform } from "../state/notices.js";
import { openDialog, type Doc } from "../state/store.js";
import { Cancelled, reportFailure, track } from "../state/tasks.js";
import { Field, TextField } from "../widgets/Field.js";
import { messageOf } from "../wording.js";
import { FormDialog } from "./FormDialog.js";
import { NamedFields, type Texts } from "./MapInput.js";

const MOST_SUGGESTIONS = 2000;

function convert(file: File, choices: object): Promise<Doc> {
  return track(undefined, `Converting ${file.name}`, async (options: CallOptions) => {
    const warnings: string[] = [];
    const onWarning = (text: string) => void warnings.push(text);
    const model = await fromTensorFlow(file, { ...(choices as TensorFlowOptions), ...options, onWarning });
    const doc = await adopt(model, `${stemOf(file.name)}.onnx`, options, file);
    inform(`Converted ${file.name} to ONNX`, warnings, [
      "The inspector converts it again with other inputs and outputs.",
    ]);
    return doc;
  });
}

function TensorFlowDialog({ file, nodes, failure }: { file: File; nodes: NodeDef[]; failure?: string }) {
  const [texts, setTexts] = useState({ inputs: "", outputs: "", opset: "" });
  const [shapes, setShapes] = useState<Texts>({});
  const [types, setTypes] = useState<Texts>({});
  const placeholders = nodes.filter(({ op }) => op.startsWith("Placeholder")).map(({ name }) => name);
  const [inputs, outputs] = [listIn(texts.inputs), listIn(texts.outputs)];
  const fed = inputs.length > 0 ? inputs : placeholders;
  const cuts = inputs.filter((name) => !placeholders.includes(name.replace(/:0$/, "")));

  async function submit(close: () => void) {
    const only = (map: Texts, names: string[]) =>
      Object.fromEntries(Object.entries(map).filter(([name]) => names.includes(name)));
    const choices = {
      inputs,
      outputs,
      shapes: only(shapes, fed),
      types: only(types, cuts),
      opset: texts.opset || undefined,
    };
    const doc = await convert(file, choices);
    close();
    present(doc);
  }

  const field = (name: keyof typeof texts) => ({
    text: texts[name],
    onChange: (text: string) => setTexts({ ...texts, [name]: text }),
  });
  return (
    <FormDialog title={`Convert ${file.name}`} action="Convert" onSubmit={submit} failure={failure}>
      <TextField
        label="Inputs"
        help="Tensors to feed, with commas between them. The graph is cut at each."
        example={placeholders.join(", ")}
        list="tensor-names"
        {...field("inputs")}
      />
      <TextField label="Outputs" example="Those that nothing reads" list="tensor-names" {...field("outputs")} />
      <Field label="Shapes" help="In TensorFlow's layout. A name stands for a size that may vary.">
        {(id) => (
          <NamedFields
            id={id}
            names={fed.map((name) => [name, "N, 224, 224, 3"])}
            texts={shapes}
            onChange={setShapes}
          />
        )}
      </Field>
      {cuts.length > 0 && (
        <Field label="Element types" help="Only where the graph does not tell.">
          {(id) => (
            <NamedFields id={id} names={cuts.map((name) => [name, "float32"])} texts={types} onChange={setTypes} />
          )}
        </Field>
      )}
      <TextField label="Opset" example="14" {...field("opset")} />
      <datalist id="tensor-names">
        {nodes
          .filter(({ op }) => op !== "Const")
          .slice(-MOST_SUGGESTIONS)
          .map(({ name, op }) => (
            <option key={name} value={name} label={op} />
          ))}
      </datalist>
    </FormDialog>
  );
}

export async function askHowToConvert(file: File, failure?: string): Promise<void> {
  const { nodes } = await track(undefined, `Reading ${file.name}`, (options) => readGraphDef(file, options));
  openDialog(undefined, <TensorFlowDialog file={file} nodes={nodes} failure={failure} />);
}

/** A graph that does not convert whole may well between other tensors, so a failure leads to the form. */
export async function openFrozenGraph(file: File): Promise<Doc | undefined> {
  try {
    const doc = await convert(file, {});
    present(doc);
    return doc;
  } catch (error) {
    const report = () => reportFailure(undefined, `Opening ${file.name}`, error);
    if (error instanceof Cancelled) report();
    else await askHowToConvert(file, messageOf(error)).catch(report);
    return undefined;
  }
}
