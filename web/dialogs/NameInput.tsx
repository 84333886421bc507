import type { ViewSearchHit } from "onnxsmith";
import { useId, useState } from "react";
import { useQuery } from "../state/queries.js";

interface NameInputProps {
  id: string;
  among: "nodes" | "values";
  text: string;
  placeholder?: string;
  required?: boolean;
  onChange: (text: string) => void;
  /** Called when a suggestion is taken from the list. */
  onPick?: (hit: ViewSearchHit) => void;
}

/** A node that has no name of its own is offered as the JSON that refers to it. */
export function textOfHit(hit: ViewSearchHit): string {
  if (hit.kind !== "node") return hit.name;
  return typeof hit.reference === "string" ? hit.reference : JSON.stringify(hit.reference);
}

/** A text field that suggests the model's nodes or values. */
export function NameInput({ id, among, text, placeholder, required, onChange, onPick }: NameInputProps) {
  const listId = useId();
  const [focused, setFocused] = useState(false);
  const hits = useQuery("search", focused ? { text, among } : undefined).data?.hits ?? [];

  function change(typed: string, event: Event) {
    const hit = hits.find((each) => textOfHit(each) === typed);
    const taken = !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
    if (hit && taken && onPick) onPick(hit);
    else onChange(typed);
  }

  return (
    <>
      <input
        id={id}
        list={listId}
        value={text}
        placeholder={placeholder}
        required={required}
        autoComplete="off"
        onFocus={() => setFocused(true)}
        onChange={({ target, nativeEvent }) => change(target.value, nativeEvent)}
      />
      <datalist id={listId}>
        {hits.map((hit, index) => (
          <option key={index} value={textOfHit(hit)} label={hit.kind === "node" ? hit.opType : hit.kind} />
        ))}
      </datalist>
    </>
  );
}
