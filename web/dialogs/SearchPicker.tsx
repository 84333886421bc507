import type { ViewSearchHit } from "onnxsmith";
import { useState } from "react";
import { revealNode, revealValue } from "../actions/navigation.js";
import { exactly } from "../format.js";
import { useQuery } from "../state/queries.js";
import { Picker } from "../widgets/Picker.js";

interface SearchPickerProps {
  title?: string;
  among?: "all" | "nodes" | "values";
  onPick?: (hit: ViewSearchHit) => unknown;
}

const jumpTo = (hit: ViewSearchHit) => (hit.kind === "node" ? revealNode(hit.id) : revealValue(hit.name, hit.graph));

/** Finds a node or a value in any graph of the model, and by default jumps to it. */
export function SearchPicker({ title = "Find a node or value", among = "all", onPick = jumpTo }: SearchPickerProps) {
  const [text, setText] = useState("");
  const { data, loading } = useQuery("search", { text, among });
  const choices = (data?.hits ?? []).map((hit) => ({
    ...(hit.kind === "node"
      ? { title: hit.opType, detail: hit.name, color: hit.color }
      : { title: hit.name, color: "var(--border)" }),
    tag: hit.kind,
    choose: () => onPick(hit),
  }));
  const note = data && `${exactly(data.total)} found`;
  return <Picker title={title} choices={choices} text={text} onType={setText} stale={loading} note={note} />;
}
