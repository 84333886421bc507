import { useCallback, useLayoutEffect, useMemo } from "react";
import { useDoc } from "../state/context.js";
import { ask, useLoaded, type Loader } from "../state/queries.js";
import { setState, useStore } from "../state/store.js";
import { markedIn, selectedIn } from "./emphasis.js";
import { GraphCanvas } from "./GraphCanvas.js";
import { Picture } from "./picture.js";

const NO_LABELS = new Map<string, string>();

function Drawing({ picture, current }: { picture: Picture; current: boolean }) {
  const { selection } = useDoc();
  const marks = useStore((state) => state.marks);
  const palette = useStore((state) => state.palette);
  const loadLabels = useCallback<Loader<Map<string, string>>>(
    async (model, options) => {
      const { graph, edgeNames: names } = picture.view;
      const { labels } = await ask(model, "edgeLabels", { graph, names }, options);
      return new Map(labels.map((label, index) => [names[index] as string, label]));
    },
    [picture],
  );
  const labels = useLoaded("Inferring shapes", current ? loadLabels : undefined).data ?? NO_LABELS;
  const marked = useMemo(() => markedIn(picture, marks), [picture, marks]);
  const content = useMemo(
    () => ({ picture, labels, palette, ...marked, ...selectedIn(picture, selection) }),
    [picture, labels, palette, marked, selection],
  );
  useLayoutEffect(() => {
    setState({ picture });
    return () => setState({ picture: undefined });
  }, [picture]);

  return <GraphCanvas content={content} current={current} />;
}

export function GraphPage() {
  const { view } = useDoc();
  const load = useCallback<Loader<Picture>>(
    async (model, options) => {
      const { graph, grouped, open, openAll, reveal } = view;
      return new Picture(await ask(model, "graphView", { graph, grouped, open, openAll, reveal }, options));
    },
    [view],
  );
  const { data, error, loading } = useLoaded("Laying out the graph", load);
  return (
    <>
      {data ? <Drawing picture={data} current={!loading} /> : <div className="graph-surface" />}
      {error && <p className="graph-message floating error wrap">{error}</p>}
    </>
  );
}
