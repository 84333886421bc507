import { useDoc } from "../state/context.js";
import { ModelInspector } from "./ModelInspector.js";
import { NodeInspector } from "./NodeInspector.js";
import { RegionInspector } from "./RegionInspector.js";
import { ValueInspector } from "./ValueInspector.js";

export function Inspector() {
  const { selection } = useDoc();
  if (!selection) return <ModelInspector />;
  if (selection.kind === "value") {
    return (
      <ValueInspector key={`${selection.graph} ${selection.name}`} name={selection.name} graph={selection.graph} />
    );
  }
  const [id, ...others] = selection.ids;
  if (id !== undefined && others.length === 0) return <NodeInspector key={id} id={id} />;
  return <RegionInspector ids={selection.ids} />;
}
