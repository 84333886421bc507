import { useState } from "react";
import { revealNode } from "../actions/navigation.js";
import { useDoc } from "../state/context.js";
import { Button } from "../widgets/Button.js";

/** A button that shows these nodes in the graph, one at a time. */
export function NodeStepper({ ids }: { ids: number[] }) {
  const doc = useDoc();
  const [shown, setShown] = useState(-1);

  function showNext() {
    const next = (shown + 1) % ids.length;
    setShown(next);
    return revealNode(doc, ids[next] as number);
  }

  return (
    ids.length > 0 && (
      <Button repeats look="quiet" onClick={showNext}>
        {shown < 0 || ids.length === 1 ? "Show" : `Next (${shown + 1} of ${ids.length})`}
      </Button>
    )
  );
}
