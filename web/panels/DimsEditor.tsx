import type { ValueRow } from "onnxsmith";
import { Fragment } from "react";
import { edit } from "../actions/edit.js";
import { shapeText } from "../format.js";
import { useDoc, useInfo } from "../state/context.js";
import { EditableText } from "../widgets/EditableText.js";

interface DimsEditorProps {
  side: "inputs" | "outputs";
  name: string;
  shape: ValueRow["shape"];
}

/** The dimensions of a model's input or output, each a field that takes a size or a symbol. */
export function DimsEditor({ side, name, shape }: DimsEditorProps) {
  const doc = useDoc();
  const isFirst = useInfo().data?.inputs[0]?.name === name;
  const setShape = (typed: string) => edit(doc, "setShapes", { [side]: { [name]: typed } });
  if (shape === null) {
    return (
      <EditableText
        label={`Shape of ${name}`}
        value=""
        placeholder="Unknown: type one, such as 1, 3"
        onCommit={setShape}
      />
    );
  }
  if (shape.length === 0) return <span className="muted">{shapeText(shape)}</span>;

  function commit(axis: number, typed: string) {
    // A whole shape may be typed or pasted into any of the fields.
    if (/[,×[]|(^|x)\d+x/.test(typed.trim())) return setShape(typed);
    const dim = typed.trim() === "?" || typed.trim() === "" ? -1 : typed;
    // Unless told otherwise, setDim changes the first input together with those that share the dimension.
    if (side === "inputs") return edit(doc, "setDim", { axis, dim, inputs: isFirst ? undefined : [name] });
    const dims = shape?.map((size, at) => (at === axis ? dim : (size ?? -1)));
    return edit(doc, "setShapes", { outputs: { [name]: dims } });
  }

  return (
    <div className="dims row flowing">
      {shape.map((size, axis) => (
        <Fragment key={`${name} ${axis}`}>
          {axis > 0 && <span className="muted">×</span>}
          <EditableText
            snug
            label={`Axis ${axis} of ${name}`}
            value={String(size ?? "?")}
            onCommit={(typed) => commit(axis, typed)}
          />
        </Fragment>
      ))}
    </div>
  );
}
