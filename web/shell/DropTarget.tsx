import { useLayoutEffect, useState } from "react";
import { openFiles } from "../actions/open.js";
import { droppedFiles } from "../files/choose.js";
import { reported } from "../state/tasks.js";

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
      if (!event.defaultPrevented) void reported("Reading the files", droppedFiles(data).then(openFiles));
      event.preventDefault();
    });
    return () => stop.abort();
  }, []);
  return hovering ? <div className="drop-hint" /> : null;
}
