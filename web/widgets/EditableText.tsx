import { useLayoutEffect, useRef, useState, type FocusEvent, type KeyboardEvent } from "react";
import { useDoc } from "../state/context.js";
import { isOpen } from "../state/store.js";
import { useTypedText } from "../state/typed-text.js";

const MOST_ROWS = 7;
const CHARACTERS_IN_ROW = 38;
/** If the edit leaves the value as it was, no new one comes to end the draft. */
const SETTLING_MILLISECONDS = 1000;

interface EditableTextProps {
  label: string;
  value: string;
  placeholder?: string;
  /** As wide as its text, in place of its container. */
  snug?: boolean;
  /** Shift+Enter breaks a line. Text that has line breaks is always so. */
  multiline?: boolean;
  className?: string;
  /** Resolves to nothing if the text is refused. */
  onCommit: (text: string) => Promise<unknown>;
}

interface Draft {
  from: string;
  text: string;
  outcome?: Promise<boolean>;
  state?: "applied" | "refused";
}

const withPlainBreaks = (text: string) => text.replace(/\r\n?/g, "\n");

/**
 * Text that is edited where it stands. Enter or leaving the field commits, and Escape gives up. Text that is refused
 * stays, to be corrected.
 */
export function EditableText({
  label,
  value,
  placeholder,
  snug,
  multiline,
  className = "",
  onCommit,
}: EditableTextProps) {
  const doc = useDoc();
  // Events may follow each other with no render between them.
  const held = useRef<Draft>(undefined);
  const [, showDraft] = useState<Draft>();
  const setDraft = (next: Draft | undefined) => showDraft((held.current = next));
  // What was sent lasts until the new value arrives, so the old one does not flash back.
  if (held.current?.outcome && held.current.from !== value) held.current = undefined;
  const draft = held.current;
  const shown = withPlainBreaks(value);
  const text = draft?.text ?? shown;

  function commit(): Promise<boolean> {
    const typed = held.current;
    if (!typed || typed.outcome) return typed?.outcome ?? Promise.resolve(true);
    const sent = value.includes("\r\n") ? typed.text.replaceAll("\n", "\r\n") : typed.text;
    const outcome = onCommit(sent).then((result) => {
      const isCurrent = () => held.current?.outcome === outcome;
      if (isCurrent()) setDraft({ ...typed, from: value, outcome, state: result ? "applied" : "refused" });
      if (result) setTimeout(() => isCurrent() && setDraft(undefined), SETTLING_MILLISECONDS);
      return Boolean(result);
    });
    setDraft({ ...typed, from: value, outcome });
    return outcome;
  }

  useTypedText(draft !== undefined && draft.state !== "applied", { label, apply: commit });
  // A field also goes when its row scrolls away or another model is shown.
  const leave = useRef<() => unknown>(undefined);
  leave.current = () => isOpen(doc) && commit();
  useLayoutEffect(() => () => void leave.current?.(), []);

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Enter" && !event.shiftKey) {
      if (held.current?.state === "refused") setDraft({ from: value, text });
      void commit();
    } else if (event.key === "Escape" && held.current && held.current.state !== "applied") {
      setDraft(undefined);
    } else {
      return;
    }
    event.preventDefault();
  }

  const common = {
    className: `editable ${className}`,
    "aria-label": label,
    "aria-invalid": draft?.state === "refused",
    // Ctrl+Z then undoes the model's last edit, and not the typing.
    "data-applied": !draft || (draft.outcome && draft.state !== "refused") ? "" : undefined,
    value: text,
    placeholder,
    onChange: ({ target }: { target: { value: string } }) =>
      setDraft(target.value === shown && !draft?.outcome ? undefined : { from: value, text: target.value }),
    // The field stays active when it is the window that loses the focus.
    onBlur: ({ currentTarget }: FocusEvent) => void (document.activeElement !== currentTarget && commit()),
    onKeyDown,
  };
  if (multiline || shown.includes("\n")) {
    const rows = Math.max(text.split("\n", MOST_ROWS).length, Math.ceil(text.length / CHARACTERS_IN_ROW));
    return (
      <textarea
        {...common}
        title="Enter applies it, and Shift+Enter breaks the line"
        rows={Math.min(MOST_ROWS, rows)}
      />
    );
  }
  const style = snug ? { width: `calc(${Math.max(2, text.length)}ch + 12px)` } : undefined;
  return <input {...common} title={text} style={style} />;
}
