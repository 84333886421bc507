import type { ViewSearchHit } from "onnxsmith";
import { useState } from "react";
import { connectToNode } from "../actions/graph-edits.js";
import { revealHit } from "../actions/navigation.js";
import { exactly } from "../format.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { openDialog, updateDoc, type Doc } from "../state/store.js";
import { Picker } from "../widgets/Picker.js";

interface SearchPickerProps {
  title?: string;
  among?: "all" | "nodes" | "values";
  onPick?: (hit: ViewSearchHit) => unknown;
}

/** Finds a node or a value in any graph of the model. By default it jumps there, and keeps the other matches at hand. */
export function SearchPicker({ title = "Find a node or value", among = "all", onPick }: SearchPickerProps) {
  const doc = useDoc();
  const [text, setText] = useState("");
  const { data, loading } = useQuery("search", { text, among });

  function jumpTo(hit: ViewSearchHit, index: number) {
    const total = data?.total ?? 0;
    updateDoc(doc, { search: total > 1 && text.trim() !== "" ? { text, index, total } : undefined });
    return revealHit(doc, hit);
  }

  const choices = (data?.hits ?? []).map((hit, index) => ({
    ...(hit.kind === "node"
      ? { title: hit.opType, detail: hit.name, color: hit.color }
      : { title: hit.name, color: "var(--border)" }),
    tag: hit.place === undefined ? hit.kind : `${hit.kind} in ${hit.place}`,
    choose: () => (onPick ? onPick(hit) : jumpTo(hit, index)),
  }));
  const note = data && `${exactly(data.total)} found`;
  return <Picker title={title} choices={choices} text={text} onType={setText} stale={loading} note={note} />;
}

/** Asks which node should read the selected value, or the selected node's first result. */
export function feedSelection(doc: Doc): void {
  const { selection, picture } = doc;
  const card = selection?.kind === "nodes" ? picture?.itemOfNode(selection.ids[0] ?? -1) : undefined;
  const value = selection?.kind === "value" ? selection.name : card?.edgesOut[0]?.name;
  if (value === undefined) return;
  const feed = (hit: ViewSearchHit) => hit.kind === "node" && connectToNode(doc, value, hit.id);
  openDialog(doc, <SearchPicker title={`The node to feed ${value} to`} among="nodes" onPick={feed} />);
}
