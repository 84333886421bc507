import { useLayoutEffect, useState } from "react";
import { replaceConstantFromFile } from "../actions/graph-edits.js";
import { openFiles } from "../actions/open.js";
import { droppedArray, droppedFiles } from "../files/choose.js";
import { activeIn, getState } from "../state/store.js";
import { reported } from "../state/tasks.js";

/** A .npy file that lands on a table's row goes to that row's constant. */
async function take({ target }: DragEvent, data: DataTransfer): Promise<unknown> {
  const [doc, array] = [activeIn(getState()), droppedArray(data)];
  const row = target instanceof Element ? target.closest(".table [role=row]") : null;
  const name = row?.querySelector<HTMLElement>("[data-value]")?.dataset.value;
  if (doc && array && name !== undefined) return replaceConstantFromFile(doc, { name }, array);
  return openFiles(doc, await droppedFiles(data));
}

/** Takes the files that are dropped anywhere on the page, unless something more specific took them. */
export function DropTarget() {
  const [hovering, setHovering] = useState(false);
  useLayoutEffect(() => {
    const stop = new AbortController();
    const listen = (type: "dragover" | "dragleave" | "drop", handle: (event: DragEvent, data: DataTransfer) => void) =>
      addEventListener(
        type,
        (event) => {
          // A dialog's file field takes its own drops.
          const onField = event.target instanceof HTMLInputElement && event.target.type === "file";
          if (onField) setHovering(false);
          else if (event.dataTransfer?.types.includes("Files")) handle(event, event.dataTransfer);
        },
        stop,
      );
    listen("dragover", (event) => {
      event.preventDefault();
      setHovering(true);
    });
    listen("dragleave", () => setHovering(false));
    listen("drop", (event, data) => {
      setHovering(false);
      if (!event.defaultPrevented) void reported(undefined, "Reading the files", take(event, data));
      event.preventDefault();
    });
    return () => stop.abort();
  }, []);
  return hovering ? <div className="drop-hint" /> : null;
}
