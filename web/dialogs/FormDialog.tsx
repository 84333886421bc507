import { useRef, useState, type ReactNode } from "react";
import { closeDialog, docWithId, getState } from "../state/store.js";
import { reportFailure, Withdrawn } from "../state/tasks.js";
import { useTypedText } from "../state/typed-text.js";
import { Button } from "../widgets/Button.js";
import { Modal } from "../widgets/Modal.js";
import { Tasks } from "../widgets/Tasks.js";
import { messageOf } from "../wording.js";

interface FormDialogProps {
  title: string;
  action: string;
  /** If it rejects, the form stays, with the reason. `close` closes this form, and never a later one. */
  onSubmit: (close: () => void) => Promise<unknown>;
  /** Why an earlier try failed. */
  failure?: string;
  children: ReactNode;
}

export function FormDialog({ title, action, onSubmit, failure, children }: FormDialogProps) {
  const [own] = useState(getState().dialog);
  const [busy, setBusy] = useState(false);
  const [typed, setTyped] = useState(false);
  const [error, setError] = useState(failure);
  const sending = useRef<Promise<boolean>>(undefined);
  const form = useRef<HTMLFormElement>(null);
  const isShown = () => getState().dialog === own;
  const close = () => void (isShown() && closeDialog());

  async function send(): Promise<boolean> {
    setBusy(true);
    setError(undefined);
    try {
      await onSubmit(close);
      return true;
    } catch (reason) {
      if (reason instanceof Withdrawn) close();
      else if (isShown()) setError(messageOf(reason));
      else reportFailure(docWithId(getState(), own?.docId), title, reason);
      return false;
    } finally {
      setBusy(false);
    }
  }

  const submit = () => (sending.current ??= send().finally(() => (sending.current = undefined)));
  useTypedText(typed, { label: title, apply: async () => Boolean(form.current?.reportValidity()) && submit() });

  return (
    <Modal title={title}>
      <form
        ref={form}
        onInput={() => setTyped(true)}
        onSubmit={(event) => {
          event.preventDefault();
          void submit();
        }}
      >
        <div className="dialog-body stack">{children}</div>
        <footer className="row">
          <div className="grow">
            {busy && <Tasks />}
            <p className="error wrap" role="alert">
              {error}
            </p>
          </div>
          <Button onClick={closeDialog}>Close</Button>
          <Button type="submit" look="primary" disabled={busy}>
            {action}
          </Button>
        </footer>
      </form>
    </Modal>
  );
}
