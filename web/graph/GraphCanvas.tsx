import { useEffect, useLayoutEffect, useRef, useState, type DragEvent, type KeyboardEvent } from "react";
import { replaceConstantOfCard } from "../actions/graph-edits.js";
import { select } from "../actions/navigation.js";
import { droppedArray } from "../files/choose.js";
import { useDoc } from "../state/context.js";
import { takesSamples, updateDoc } from "../state/store.js";
import { Breadcrumbs } from "./Breadcrumbs.js";
import type { Camera } from "./camera.js";
import { CardOutlines, outlineId } from "./CardOutlines.js";
import { around, type Transform } from "./geometry.js";
import { GraphControls } from "./GraphControls.js";
import { chooseEdge, enter, graphListener, selectItem } from "./interactions.js";
import { MatchBar } from "./MatchBar.js";
import { Minimap } from "./Minimap.js";
import { neighbour } from "./neighbours.js";
import type { Item, Picture } from "./picture.js";
import type { Content } from "./stage.js";
import { useStage } from "./use-stage.js";

/** Where the camera last was, by document and graph. */
const lastViews = new Map<string, Transform>();

/** So that the arrow keys work, with no ring around the whole graph. */
const focusQuietly = (element: HTMLElement) => element.focus({ focusVisible: false } as FocusOptions);

/** Keeps the view steady when the picture is replaced. */
function useSteadyCamera(camera: Camera | undefined, picture: Picture) {
  const { id, view } = useDoc();
  const previous = useRef<Picture>(undefined);
  useLayoutEffect(() => {
    if (!camera) return;
    const key = `${id} ${picture.view.graph}`;
    const [before, last] = [previous.current, lastViews.get(key)];
    const stop = camera.onMove(() => lastViews.set(key, camera.transform));
    previous.current = picture;
    if (before === picture) return stop;
    if (before?.view.graph === picture.view.graph) camera.follow(before, picture, view.anchor);
    else if (last) camera.moveTo(last);
    else camera.fit(picture);
    return stop;
  }, [camera, picture, id, view.anchor]);
}

/** Goes to what a search or a link asked for, once the picture has it. */
function useFocus(camera: Camera | undefined, picture: Picture, current: boolean) {
  const doc = useDoc();
  useLayoutEffect(() => {
    if (!camera || !current || !doc.focus) return;
    const edge = picture.edgeNamed.get(doc.focus.value ?? "");
    const target = edge ? around(edge.start, 60) : picture.itemOfNode(doc.focus.node ?? -1);
    if (target) camera.bringIntoView(target);
    if (!document.activeElement?.matches("input, textarea")) focusQuietly(camera.element);
    updateDoc(doc, { focus: undefined });
  }, [camera, picture, current, doc]);
}

/** `current` is false while a newer picture is on its way. */
export function GraphCanvas({ content, current }: { content: Content; current: boolean }) {
  const { picture } = content;
  const surface = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const doc = useDoc();
  const [listener] = useState(() => graphListener(doc));
  const stage = useStage(surface, canvas, content, listener);
  // Where the arrow keys last led, which in a region or on an edge the selection does not tell.
  const cursor = useRef<string>(undefined);
  const [selectedEdge] = content.selectedEdges;
  const atCursor = picture.itemWithKey.get(cursor.current ?? "");
  const selected = atCursor && content.selectedItems.has(atCursor) ? atCursor : [...content.selectedItems][0];

  useSteadyCamera(stage?.camera, picture);
  useFocus(stage?.camera, picture, current);
  useLayoutEffect(() => stage?.show(content), [stage, content]);
  // The keys go to the graph at first, and again when an edit has taken away the control that had them.
  useEffect(() => {
    if (surface.current && document.activeElement === document.body) focusQuietly(surface.current);
  }, [picture, doc.selection]);

  function moveTo(next: Item, extending: boolean) {
    cursor.current = next.key;
    const region = extending && doc.selection?.kind === "nodes" ? doc.selection.ids : undefined;
    if (region) select(doc, { kind: "nodes", ids: [...new Set([...region, ...picture.nodesOf([next])])] });
    else selectItem(doc, next, false);
    stage?.camera.bringIntoView(next);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!stage || event.ctrlKey || event.metaKey || event.altKey) return;
    const { camera } = stage;
    const from = selected ?? selectedEdge?.source;
    const aboveEdge = event.key === "ArrowUp" && !selected && from;
    const next = aboveEdge || (event.key.startsWith("Arrow") && neighbour(picture, from, event.key, camera.area));
    const edges = from?.edgesOut ?? [];
    const nextEdge = edges[(edges.findIndex((edge) => edge === selectedEdge) + 1) % edges.length];
    if (next) moveTo(next, event.shiftKey);
    else if (event.key === " " && nextEdge) chooseEdge(doc, nextEdge.name);
    else if (event.key === "Enter" && selected) enter(doc, selected);
    else if (event.key === "+" || event.key === "=") camera.zoomBy(1.25);
    else if (event.key === "-") camera.zoomBy(0.8);
    else if (event.key === "f") camera.fit(picture);
    else if (event.key === "Home") camera.showStart(picture);
    else return;
    event.preventDefault();
  }

  function onDrop(event: DragEvent) {
    const [hit, file] = [stage?.gestures?.hitAt(event.nativeEvent), droppedArray(event.dataTransfer)];
    const card = hit?.kind === "handle" ? hit.edge.source : hit?.kind === "wire" ? undefined : hit?.item;
    if (!file || !card || (card.kind === "input" && takesSamples())) return;
    event.preventDefault();
    void replaceConstantOfCard(doc, card, hit?.kind === "item" ? hit.row : undefined, file);
  }

  return (
    <>
      <div
        ref={surface}
        className="graph-surface"
        role="tree"
        aria-label="Graph"
        aria-multiselectable
        aria-busy={!current}
        aria-activedescendant={selected && outlineId(selected)}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onPointerDown={({ currentTarget }) => focusQuietly(currentTarget)}
        onDragOver={({ nativeEvent }) => stage?.gestures?.hover(nativeEvent)}
        onDrop={onDrop}
      >
        <canvas ref={canvas} aria-hidden />
        {stage && <CardOutlines camera={stage.camera} content={content} />}
      </div>
      {stage && <Breadcrumbs camera={stage.camera} picture={picture} />}
      {stage && <Minimap camera={stage.camera} content={content} />}
      {stage && <GraphControls camera={stage.camera} picture={picture} />}
      <MatchBar />
    </>
  );
}
