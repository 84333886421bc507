import { once } from "./Button.js";
import { Icon } from "./Icon.js";

interface ChipsProps<T> {
  items: readonly T[];
  label: (item: T) => string;
  onChange: (kept: T[]) => void;
}

/** Chosen things, each with a button that removes it. */
export function Chips<T>({ items, label, onChange }: ChipsProps<T>) {
  if (items.length === 0) return null;
  return (
    <ul className="row flowing">
      {items.map((item, index) => (
        <li key={index} className="chip row">
          <span className="clip">{label(item)}</span>
          <button
            type="button"
            aria-label={`Remove ${label(item)}`}
            onClick={once(() => onChange(items.filter((_, other) => other !== index)))}
          >
            <Icon name="close" />
          </button>
        </li>
      ))}
    </ul>
  );
}
