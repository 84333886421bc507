import { useEffect } from "react";
import { DocContext } from "../state/context.js";
import { activeIn, useStore } from "../state/store.js";
import { DropTarget } from "./DropTarget.js";
import { Messages } from "./Messages.js";
import { TopBar } from "./TopBar.js";
import { Welcome } from "./Welcome.js";
import { Workbench } from "./Workbench.js";

export function App() {
  const doc = useStore(activeIn);
  const dialog = useStore((state) => state.dialog);
  const starting = useStore((state) => state.starting);
  const name = doc?.name;
  useEffect(() => {
    document.title = name ? `${name} · onnxsmith` : "onnxsmith";
  }, [name]);
  return (
    <DocContext value={doc}>
      <div className="app">
        <TopBar />
        {doc ? <Workbench key={doc.id} /> : !starting && <Welcome />}
      </div>
      {dialog}
      <Messages />
      <DropTarget />
    </DocContext>
  );
}
