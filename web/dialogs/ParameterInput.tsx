import { stringifyJson, type ParameterDeclaration, type ViewSearchHit } from "onnxsmith";
import { useState } from "react";
import { useQuery } from "../state/queries.js";
import { Chips } from "../widgets/Chips.js";
import { PairList, SizeFields, type Texts } from "./MapInput.js";
import { NameInput, textOfHit } from "./NameInput.js";

/** The core reads text as people type it, so most controls hold just that. */
export type Entry = string | string[] | File | File[] | Texts;

interface ControlProps {
  id: string;
  parameter: ParameterDeclaration;
  example: string | undefined;
  entry: Entry | undefined;
  onChange: (entry: Entry) => void;
}

const textOf = (entry: Entry | undefined) => (typeof entry === "string" ? entry : "");

const defaultText = ({ default: fallback }: ParameterDeclaration) =>
  fallback === undefined || typeof fallback === "string" ? fallback : stringifyJson(fallback);

function Select({ id, parameter, entry, onChange, options }: ControlProps & { options: [string, string][] }) {
  const fallback = options.find(([value]) => value === defaultText(parameter));
  return (
    <select id={id} value={textOf(entry)} onChange={({ target }) => onChange(target.value)}>
      <option value="">{fallback ? `${fallback[1]} (default)` : "Not set"}</option>
      {options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

function ScopeSelect(props: ControlProps) {
  const graphs = useQuery("viewGraphs", {}).data?.graphs ?? [];
  const text = (scope: unknown) => (typeof scope === "string" ? scope : stringifyJson(scope));
  return <Select {...props} options={graphs.map(({ scope, description }) => [text(scope), description])} />;
}

function Checklist({ id, parameter, entry, onChange }: ControlProps) {
  const chosen = (entry ?? []) as string[];
  const toggle = (choice: string) =>
    onChange(chosen.includes(choice) ? chosen.filter((other) => other !== choice) : [...chosen, choice]);
  return (
    <div id={id} className="checklist">
      {parameter.choices?.map((choice) => (
        <label key={choice} className="row">
          <input type="checkbox" checked={chosen.includes(choice)} onChange={() => toggle(choice)} />
          {choice}
        </label>
      ))}
    </div>
  );
}

/** What is still being typed counts too, as the list's last item. */
function NameList({ id, parameter, entry, onChange }: ControlProps) {
  const [typed, setTyped] = useState("");
  const items = (entry ?? []) as string[];
  const picked = typed === "" ? items : items.slice(0, -1);
  const change = (list: string[], text: string) => {
    setTyped(text);
    onChange(text === "" ? list : [...list, text]);
  };
  return (
    <>
      <Chips items={picked} label={(name) => name} onChange={(kept) => change(kept, typed)} />
      <NameInput
        id={id}
        among={parameter.kind === "nodes" ? "nodes" : "values"}
        text={typed}
        placeholder="Type to search, and pick any number"
        onChange={(text) => change(picked, text)}
        onPick={(hit: ViewSearchHit) => change([...picked, textOfHit(hit)], "")}
      />
    </>
  );
}

/** The control for one kind of parameter. */
export function ParameterInput(props: ControlProps) {
  const { id, parameter, example, entry, onChange } = props;
  const { kind, choices = [] } = parameter;
  const texts = (entry ?? {}) as Texts;
  if (parameter.name === "text" || parameter.name === "docString") {
    return <textarea id={id} rows={3} value={textOf(entry)} onChange={({ target }) => onChange(target.value)} />;
  }
  switch (kind) {
    case "dimsMap":
      return (
        <SizeFields
          id={id}
          of={parameter.name === "outputs" ? "outputs" : "inputs"}
          texts={texts}
          onChange={onChange}
        />
      );
    case "dimMap":
      return <SizeFields id={id} of="symbols" texts={texts} onChange={onChange} />;
    case "stringMap":
      return <PairList id={id} onChange={onChange} />;
    case "boolean":
      return <Select {...props} options={Object.entries({ true: "Yes", false: "No" })} />;
    case "choice":
      return <Select {...props} options={choices.map((choice) => [choice, choice])} />;
    case "choices":
      return <Checklist {...props} />;
    case "scope":
      return <ScopeSelect {...props} />;
    case "node":
    case "value":
      return (
        <NameInput
          id={id}
          among={`${kind}s`}
          text={textOf(entry)}
          required={parameter.required}
          placeholder="Type to search"
          onChange={onChange}
        />
      );
    case "nodes":
    case "values":
      return <NameList {...props} />;
    case "file":
    case "model":
    case "models": {
      const choose = (files: File[]) => onChange(kind === "models" ? files : (files[0] ?? ""));
      return (
        <input
          id={id}
          type="file"
          multiple={kind === "models"}
          onChange={({ target }) => choose([...(target.files ?? [])])}
        />
      );
    }
    default:
      return (
        <input
          id={id}
          value={textOf(entry)}
          placeholder={[defaultText(parameter)?.concat(" by default"), example].filter(Boolean).join("; or ")}
          onChange={({ target }) => onChange(target.value)}
        />
      );
  }
}
