import { closeDialog } from "../state/store.js";
import { Button } from "./Button.js";
import { Modal } from "./Modal.js";

interface QuestionProps {
  title: string;
  lines: string[];
  action: string;
  onAgree: () => unknown;
}

/** Asks before something risky. Enter declines. */
export function Question({ title, lines, action, onAgree }: QuestionProps) {
  function agree() {
    closeDialog();
    return onAgree();
  }
  return (
    <Modal title={title}>
      <ul className="dialog-body stack">
        {lines.map((line, index) => (
          <li key={index} className="wrap">
            {line}
          </li>
        ))}
      </ul>
      <footer className="row">
        <Button onClick={agree}>{action}</Button>
        <Button look="primary" onClick={closeDialog}>
          Go back
        </Button>
      </footer>
    </Modal>
  );
}
