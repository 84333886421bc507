import { useEffect } from "react";
import { DocContext } from "../state/context.js";
import { activeIn, docWithId, useStore } from "../state/store.js";
import { DropTarget } from "./DropTarget.js";
import { Messages } from "./Messages.js";
import { TopBar } from "./TopBar.js";
import { Welcome } from "./Welcome.js";
import { Workbench } from "./Workbench.js";

function Dialog() {
  const dialog = useStore((state) => state.dialog);
  const owner = useStore((state) => docWithId(state, state.dialog?.docId));
  if (!dialog) return null;
  return (
    <DocContext key={dialog.key} value={owner}>
      {dialog.content}
    </DocContext>
  );
}

export function App() {
  const doc = useStore(activeIn);
  const starting = useStore((state) => state.starting);
  const title = doc?.title;
  useEffect(() => {
    document.title = title ? `${title} · onnxsmith` : "onnxsmith";
  }, [title]);
  return (
    <>
      <div className="app">
        <TopBar />
        {doc ? (
          <DocContext key={doc.id} value={doc}>
            <Workbench />
          </DocContext>
        ) : (
          !starting && <Welcome />
        )}
      </div>
      <Dialog />
      <Messages />
      <DropTarget />
    </>
  );
}
