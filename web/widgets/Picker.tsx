import { useEffect, useId, useLayoutEffect, useState, type KeyboardEvent } from "react";
import { closeDialog } from "../state/store.js";
import { once } from "./Button.js";
import { Icon } from "./Icon.js";
import { Modal } from "./Modal.js";
import { Swatch } from "./Section.js";

export interface Choice {
  title: string;
  detail?: string;
  /** Further words to find it by. */
  keywords?: string;
  tag?: string;
  color?: string;
  choose: () => unknown;
}

interface PickerProps {
  title: string;
  choices: Choice[];
  text: string;
  onType: (text: string) => void;
  /** The choices are those of earlier text, so Enter waits for the next. */
  stale?: boolean;
  note?: string;
}

function pick(choice: Choice | undefined) {
  if (!choice) return;
  closeDialog();
  void choice.choose();
}

/** A list to choose from by typing. The caller narrows it. */
export function Picker({ title, choices, text, onType, stale, note }: PickerProps) {
  const id = useId();
  const [active, setActive] = useState(0);
  const [entered, setEntered] = useState(false);
  const chosen = entered && !stale ? choices[active] : undefined;
  useLayoutEffect(() => pick(chosen), [chosen]);
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [id, active]);

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter") setEntered(true);
    else if (step) setActive((active + step + choices.length) % Math.max(1, choices.length));
    else return;
    event.preventDefault();
  }

  function type(typed: string) {
    setActive(0);
    setEntered(false);
    onType(typed);
  }

  return (
    <Modal title={title} bare>
      <div className="picker-query row">
        <Icon name="search" className="muted" />
        <input
          role="combobox"
          aria-label={title}
          aria-expanded
          aria-controls={id}
          aria-activedescendant={`${id}-${active}`}
          placeholder={title}
          value={text}
          onChange={({ target }) => type(target.value)}
          onKeyDown={onKeyDown}
        />
        {note && <kbd>{note}</kbd>}
      </div>
      <ul id={id} className="choices" role="listbox" aria-label={title} aria-busy={stale}>
        {choices.map((choice, index) => (
          <li
            key={index}
            id={`${id}-${index}`}
            className="row"
            role="option"
            aria-selected={index === active}
            onMouseMove={() => setActive(index)}
            onClick={once(() => pick(choice))}
          >
            {choice.color && <Swatch color={choice.color} />}
            <b className="clip">{choice.title}</b>
            <span className="muted grow clip">{choice.detail}</span>
            {choice.tag && <span className="muted small clip">{choice.tag}</span>}
          </li>
        ))}
        {choices.length === 0 && !stale && <li className="muted">Nothing matches.</li>}
      </ul>
    </Modal>
  );
}

/** Every word must occur; the closest titles come first, then the choices that have the words early among their keywords. */
function narrow(choices: Choice[], text: string): Choice[] {
  const wanted = text.trim().toLowerCase();
  const words = wanted.split(/\s+/);
  const rank = (choice: Choice) => {
    const title = choice.title.toLowerCase();
    const closeness = [title === wanted, title.startsWith(wanted), words.every((word) => title.includes(word))];
    if (closeness.includes(true)) return closeness.indexOf(true);
    const known = (choice.keywords ?? "").toLowerCase().split(" ");
    const places = words.map((word) => known.findIndex((each) => each.startsWith(word)));
    return places.includes(-1) ? Number.MAX_VALUE : closeness.length + Math.min(...places);
  };
  const matches = ({ title, detail = "", tag = "", keywords = "" }: Choice) => {
    const all = `${title} ${`${title}/${keywords}`.replaceAll(" ", "")} ${detail} ${tag} ${keywords}`.toLowerCase();
    return words.every((word) => all.includes(word));
  };
  return choices.filter(matches).sort((a, b) => rank(a) - rank(b));
}

/** A picker over a fixed list, which is undefined while it loads. */
export function ListPicker({ title, choices }: { title: string; choices: Choice[] | undefined }) {
  const [text, setText] = useState("");
  return <Picker title={title} choices={narrow(choices ?? [], text)} text={text} onType={setText} stale={!choices} />;
}
