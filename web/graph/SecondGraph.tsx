import { useLayoutEffect, useMemo, useRef } from "react";
import { createPortal } from "react-dom";
import { useStore, type Marks } from "../state/store.js";
import { CardOutlines } from "./CardOutlines.js";
import { markedIn, selectedIn } from "./emphasis.js";
import { paletteOf } from "./frame.js";
import type { Picture } from "./picture.js";
import { useStage } from "./use-stage.js";

export const SECOND_PANE_ID = "second-graph";

interface SecondGraphProps {
  title: string;
  picture: Picture;
  labels: ReadonlyMap<string, string>;
  marks: Marks;
  /** The id of the node to bring into view. */
  focus: number;
}

function Pane({ title, picture, labels, marks, focus }: SecondGraphProps) {
  const palette = paletteOf(useStore((state) => state.theme));
  const content = useMemo(
    () => ({ picture, labels, palette, ...markedIn(picture, marks), ...selectedIn(picture, undefined) }),
    [picture, labels, palette, marks],
  );
  const [surface, canvas] = [useRef<HTMLDivElement>(null), useRef<HTMLCanvasElement>(null)];
  const stage = useStage(surface, canvas, content);
  useLayoutEffect(() => {
    const item = picture.itemOfNode(focus);
    stage?.camera.showStart(picture);
    if (item) stage?.camera.bringIntoView(item);
  }, [stage, picture, focus]);
  useLayoutEffect(() => stage?.show(content), [stage, content]);
  return (
    <>
      <div ref={surface} className="graph-surface" role="tree" aria-label={title}>
        <canvas ref={canvas} aria-hidden />
        {stage && <CardOutlines camera={stage.camera} content={content} />}
      </div>
      <b className="breadcrumbs floating clip">{title}</b>
    </>
  );
}

/** Another model's graph beside the open one. It pans and zooms, and cannot be edited. */
export function SecondGraph(props: SecondGraphProps) {
  return createPortal(<Pane {...props} />, document.getElementById(SECOND_PANE_ID) as HTMLElement);
}
