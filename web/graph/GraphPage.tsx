import { useCallback, useLayoutEffect, useMemo } from "react";
import { useDoc, type Loaded } from "../state/context.js";
import { useLoaded, type Loader } from "../state/queries.js";
import { updateDoc, useStore } from "../state/store.js";
import { markedIn, selectedIn } from "./emphasis.js";
import { paletteOf } from "./frame.js";
import { GraphCanvas } from "./GraphCanvas.js";
import { loadLabels } from "./load.js";
import type { Picture } from "./picture.js";
import { SECOND_PANE_ID } from "./SecondGraph.js";

const NO_LABELS = new Map<string, string>();

function Drawing({ picture, current, painted }: { picture: Picture; current: boolean; painted: boolean }) {
  const { id, selection } = useDoc();
  const marks = useStore((state) => state.marks);
  const palette = paletteOf(useStore((state) => state.theme));
  const load = useCallback<Loader<Map<string, string>>>(
    (model, options) => loadLabels(model, picture, options),
    [picture],
  );
  const labels = useLoaded("Inferring shapes", current && painted ? load : undefined).data ?? NO_LABELS;
  const marked = useMemo(() => markedIn(picture, marks), [picture, marks]);
  const content = useMemo(
    () => ({ picture, labels, palette, ...marked, ...selectedIn(picture, selection) }),
    [picture, labels, palette, marked, selection],
  );
  useLayoutEffect(() => updateDoc({ id }, { picture }), [id, picture]);

  return <GraphCanvas content={content} current={current} />;
}

/** `painted` says that the first picture is on the screen. */
export function GraphPage({ picture, painted }: { picture: Loaded<Picture>; painted: boolean }) {
  const { data, error, loading } = picture;
  return (
    <div className="graph-panes">
      <div id={SECOND_PANE_ID} />
      <div>
        {data ? <Drawing picture={data} current={!loading} painted={painted} /> : <div className="graph-surface" />}
        {error && <p className="graph-message floating error wrap">{error}</p>}
      </div>
    </div>
  );
}
