import { Fragment } from "react";
import { commands, keysText } from "../shell/commands.js";
import { Modal } from "../widgets/Modal.js";

const IN_THE_GRAPH = [
  ["Move along edges and rows", "Arrows"],
  ["Open a group, a subgraph or a function", "Enter, or double-click"],
  ["Pan", "Drag, or scroll"],
  ["Zoom", "+ and -, Ctrl+scroll, or pinch"],
  ["Fit the graph; go to its start", "F; Home"],
  ["Select a region", "Shift+drag, or Shift+click"],
  ["Reconnect", "Drag the dot under a node"],
];

export function ShortcutsDialog() {
  const everywhere = Object.values(commands).flatMap(({ title, keys }) => (keys ? [[title, keys[0]]] : []));
  return (
    <Modal title="Keyboard shortcuts">
      <dl className="dialog-body shortcuts">
        {[...IN_THE_GRAPH, ...everywhere].map(([title, keys]) => (
          <Fragment key={title}>
            <dt>{title}</dt>
            <dd>
              <kbd>{keysText(keys)}</kbd>
            </dd>
          </Fragment>
        ))}
      </dl>
    </Modal>
  );
}
