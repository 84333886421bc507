import { useState, type FocusEvent, type KeyboardEvent } from "react";

interface EditableTextProps {
  label: string;
  value: string;
  placeholder?: string;
  /** As wide as its text, in place of its container. */
  snug?: boolean;
  onCommit: (text: string) => Promise<unknown>;
}

/** Text that is edited where it stands. Enter or leaving the field commits, and Escape gives up. */
export function EditableText({ label, value, placeholder, snug, onCommit }: EditableTextProps) {
  const [draft, setDraft] = useState<{ from: string; text: string; sent?: boolean }>();
  // A draft lasts until the new value arrives, so the old one does not flash back.
  if (draft && draft.from !== value) setDraft(undefined);
  const text = draft?.text ?? value;

  async function commit() {
    if (!draft || draft.sent || text === value) return;
    setDraft({ ...draft, sent: true });
    if (!(await onCommit(text))) setDraft(undefined);
    else setTimeout(() => setDraft((now) => (now?.sent ? undefined : now)), 1000);
  }

  // A field that is being removed loses the focus too, and by then another model may be the open one.
  function onBlur({ currentTarget }: FocusEvent) {
    queueMicrotask(() => currentTarget.isConnected && void commit());
  }

  function onKeyDown({ key }: KeyboardEvent) {
    if (key === "Enter") void commit();
    if (key === "Escape") setDraft(undefined);
  }

  return (
    <input
      className="editable"
      aria-label={label}
      title={text}
      value={text}
      placeholder={placeholder}
      style={snug ? { width: `calc(${Math.min(24, Math.max(2, text.length))}ch + 12px)` } : undefined}
      onChange={({ target }) => setDraft({ from: value, text: target.value })}
      onBlur={onBlur}
      onKeyDown={onKeyDown}
    />
  );
}
