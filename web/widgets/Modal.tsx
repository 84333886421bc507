import { useContext, useLayoutEffect, useRef, type ReactNode } from "react";
import { DocContext } from "../state/context.js";
import { closeDialog, useStore } from "../state/store.js";
import { IconButton } from "./Button.js";

/** The browser's own dialog, which holds the focus and gives it back. `bare` leaves out the heading. */
export function Modal({ title, bare, children }: { title: string; bare?: boolean; children: ReactNode }) {
  const ref = useRef<HTMLDialogElement>(null);
  const owner = useContext(DocContext);
  const isAmbiguous = useStore(({ docs }) => docs.length > 1);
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
      onMouseDown={({ target, detail }) => target === ref.current && detail < 2 && closeDialog()}
    >
      {!bare && (
        <header className="row spread">
          <h2 className="grow clip">{title}</h2>
          {isAmbiguous && <span className="muted clip">{owner?.title}</span>}
          <IconButton icon="close" label="Close" onClick={closeDialog} />
        </header>
      )}
      {bare && isAmbiguous && owner && <p className="picker-owner muted small clip">{owner.title}</p>}
      {children}
    </dialog>
  );
}
