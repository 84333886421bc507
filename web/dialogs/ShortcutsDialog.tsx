import { Fragment } from "react";
import { Modal } from "../widgets/Modal.js";

const IN_THE_GRAPH = [
  ["Move along edges and rows", "Arrows"],
  ["Open a group, a subgraph or a function", "Enter, or double-click"],
  ["Pan", "Drag, or scroll"],
  ["Zoom", "+ and -, Ctrl+scroll, or pinch"],
  ["Fit the graph; go to its start", "F; Home"],
  ["Select a region", "Shift+arrows, Shift+drag or Shift+click"],
  ["Select the edge under a node, and the next", "Space"],
  ["Reconnect", "Drag the dot under a node"],
];

/** `everywhere` has the title and the keys of each command. */
export function ShortcutsDialog({ everywhere }: { everywhere: (string | undefined)[][] }) {
  return (
    <Modal title="Keyboard shortcuts">
      <dl className="dialog-body shortcuts">
        {[...IN_THE_GRAPH, ...everywhere].map(([title, keys]) => (
          <Fragment key={title}>
            <dt>{title}</dt>
            <dd>
              <kbd>{keys}</kbd>
            </dd>
          </Fragment>
        ))}
      </dl>
    </Modal>
  );
}
