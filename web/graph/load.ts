// Asking a model for its picture. Shapes come second, so that the picture need not wait for them.
import type { CallOptions, Model } from "onnxsmith";
import { useCallback, useRef } from "react";
import { useDoc, type Loaded } from "../state/context.js";
import { ask, useLoaded, type Loader } from "../state/queries.js";
import type { ViewRequest } from "../state/store.js";
import { centreOf } from "./geometry.js";
import { Picture } from "./picture.js";

/** Cards keep the order and the columns that they have in `like`. */
export async function loadPicture(
  model: Model,
  { graph, grouped, open, openAll, reveal }: ViewRequest,
  like: Picture | undefined,
  options: CallOptions,
): Promise<Picture> {
  const earlier = like && {
    earlierKeys: like.items.map(({ key }) => key),
    earlierPlaces: like.items.map((item) => Math.round(centreOf(item).x)),
  };
  return new Picture(await ask(model, "graphView", { graph, grouped, open, openAll, reveal, ...earlier }, options));
}

export async function loadLabels(model: Model, { view }: Picture, options: CallOptions): Promise<Map<string, string>> {
  const { labels } = await ask(model, "edgeLabels", { graph: view.graph, names: view.edgeNames }, options);
  return new Map(labels.map((label, index) => [view.edgeNames[index] as string, label]));
}

/** The open model, as its document wants it shown. */
export function usePicture(): Loaded<Picture> {
  const { view } = useDoc();
  const last = useRef<Picture>(undefined);
  const load = useCallback<Loader<Picture>>(
    async (model, options) => (last.current = await loadPicture(model, view, last.current, options)),
    [view],
  );
  return useLoaded("Laying out the graph", load);
}
