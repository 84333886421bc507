import type { ValueRow } from "onnxsmith";
import { Fragment } from "react";
import { edit } from "../actions/edit.js";
import { shapeText } from "../format.js";
import { useInfo } from "../state/context.js";
import { EditableText } from "../widgets/EditableText.js";

interface DimsEditorProps {
  side: "inputs" | "outputs";
  name: string;
  shape: ValueRow["shape"];
}

/** The dimensions of a model's input or output, each a field that takes a size or a symbol. */
export function DimsEditor({ side, name, shape }: DimsEditorProps) {
  const isFirst = useInfo().data?.inputs[0]?.name === name;
  if (!shape?.length) return <span className="muted">{shapeText(shape)}</span>;

  function commit(axis: number, typed: string) {
    const dim = typed.trim() === "?" || typed.trim() === "" ? -1 : typed;
    // Unless told otherwise, setDim changes the first input together with those that share the dimension.
    if (side === "inputs") return edit("setDim", { axis, dim, inputs: isFirst ? undefined : [name] });
    const dims = shape?.map((size, at) => (at === axis ? dim : (size ?? -1)));
    return edit("setShapes", { outputs: { [name]: dims } });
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
