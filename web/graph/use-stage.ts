import { useLayoutEffect, useRef, useState, type RefObject } from "react";
import { Stage, type Content, type StageListener } from "./stage.js";

/** A stage for as long as the component lives; undefined in its first render. */
export function useStage(
  surface: RefObject<HTMLElement | null>,
  canvas: RefObject<HTMLCanvasElement | null>,
  content: Content,
  listener?: StageListener,
): Stage | undefined {
  const firstContent = useRef(content);
  const [stage, setStage] = useState<Stage>();
  useLayoutEffect(() => {
    if (!surface.current || !canvas.current) return;
    const made = new Stage(surface.current, canvas.current, firstContent.current, listener);
    setStage(made);
    return made.start();
  }, [surface, canvas, listener]);
  return stage;
}
