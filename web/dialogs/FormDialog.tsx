import { useState, type ReactNode } from "react";
import { messageOf } from "../format.js";
import { Tasks } from "../shell/Messages.js";
import { closeDialog } from "../state/store.js";
import { Button } from "../widgets/Button.js";
import { Modal } from "../widgets/Modal.js";

interface FormDialogProps {
  title: string;
  action: string;
  /** If it rejects, the form stays, with the reason. */
  onSubmit: () => Promise<unknown>;
  children: ReactNode;
}

export function FormDialog({ title, action, onSubmit, children }: FormDialogProps) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();

  async function submit() {
    setBusy(true);
    setError(undefined);
    try {
      await onSubmit();
    } catch (failure) {
      setError(messageOf(failure));
    }
    setBusy(false);
  }

  return (
    <Modal title={title}>
      <form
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
