// Controls for arguments that map names to values.
import { useState } from "react";
import { shapeText } from "../format.js";
import { useInfo } from "../state/context.js";
import { IconButton } from "../widgets/Button.js";

export type Texts = Record<string, string>;

interface MapProps {
  id: string;
  onChange: (texts: Texts) => void;
}

/** A field for each name, with an example. Empty ones are left out. */
export function NamedFields({ id, names, texts, onChange }: MapProps & { names: [string, string][]; texts: Texts }) {
  const change = (name: string, text: string) =>
    onChange(Object.fromEntries(Object.entries({ ...texts, [name]: text }).filter(([, each]) => each !== "")));
  return (
    <div id={id} className="named-fields">
      {names.map(([name, example]) => (
        <label key={name}>
          <span className="clip" title={name}>
            {name}
          </span>
          <input
            value={Object.hasOwn(texts, name) ? texts[name] : ""}
            placeholder={example}
            onChange={({ target }) => change(name, target.value)}
          />
        </label>
      ))}
    </div>
  );
}

/** A field for each of the model's inputs, outputs or symbols. */
export function SizeFields({ of, ...rest }: MapProps & { of: "inputs" | "outputs" | "symbols"; texts: Texts }) {
  const { data: info } = useInfo();
  if (!info) return null;
  const names: [string, string][] =
    of === "symbols"
      ? info.symbols.filter(({ uses }) => uses.length > 0).map(({ name }) => [name, "A size, such as 128"])
      : info[of].map(({ name, shape }) => [name, shapeText(shape).replaceAll("×", ", ")]);
  return names.length > 0 ? <NamedFields names={names} {...rest} /> : <p className="muted">The model has none.</p>;
}

/** Keys and values of any text, line breaks too. */
export function PairList({ id, onChange }: MapProps) {
  const [pairs, setPairs] = useState<[string, string][]>([["", ""]]);
  function change(index: number, pair: [string, string]) {
    const changed = pairs.with(index, pair);
    setPairs(changed);
    onChange(Object.fromEntries(changed.filter(([key]) => key !== "")));
  }
  return pairs.map(([key, value], index) => (
    <div key={index} className="row">
      <input
        id={index === 0 ? id : undefined}
        aria-label="Key"
        placeholder="Key"
        required={value !== ""}
        value={key}
        onChange={({ target }) => change(index, [target.value, value])}
      />
      <textarea
        aria-label="Its value"
        placeholder="Value"
        rows={value.split("\n", 6).length}
        value={value}
        onChange={({ target }) => change(index, [key, target.value])}
      />
      <IconButton icon="add" label="Another pair" onClick={() => setPairs([...pairs, ["", ""]])} />
    </div>
  ));
}
