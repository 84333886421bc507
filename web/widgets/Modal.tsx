import { useLayoutEffect, useRef, type ReactNode } from "react";
import { closeDialog } from "../state/store.js";
import { IconButton } from "./Button.js";

/** The browser's own dialog, which holds the focus and gives it back. `bare` leaves out the heading. */
export function Modal({ title, bare, children }: { title: string; bare?: boolean; children: ReactNode }) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, select, textarea, .primary")?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={ref}
      aria-label={title}
      onCancel={({ target }) => target === ref.current && closeDialog()}
      onMouseDown={({ target }) => target === ref.current && closeDialog()}
    >
      {!bare && (
        <header className="row spread">
          <h2 className="clip">{title}</h2>
          <IconButton icon="close" label="Close" onClick={closeDialog} />
        </header>
      )}
      {children}
    </dialog>
  );
}
