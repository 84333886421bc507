import { useEffect, useRef, type PointerEvent } from "react";
import type { Camera } from "./camera.js";
import { encloses, type Rectangle, type Size } from "./geometry.js";
import { paintBlocks } from "./paint-cards.js";
import { prepareCanvas } from "./paint.js";
import type { Content } from "./stage.js";

const PADDING = 8;
const LARGEST_SCALE = 0.16;

/** Each axis has its own scale, since most graphs are far taller than wide. */
function projection(graph: Size, canvas: HTMLElement) {
  const across = Math.min(LARGEST_SCALE, (canvas.clientWidth - 2 * PADDING) / graph.width);
  const down = Math.min(LARGEST_SCALE, (canvas.clientHeight - 2 * PADDING) / graph.height);
  const x = (canvas.clientWidth - graph.width * across) / 2;
  return { across, down, x, y: (canvas.clientHeight - graph.height * down) / 2 };
}

function paintWhole(canvas: HTMLCanvasElement, content: Pick<Content, "picture" | "palette" | "tints">) {
  const { across, down, x, y } = projection(content.picture.view, canvas);
  const whole = document.createElement("canvas");
  const context = prepareCanvas(whole, canvas.clientWidth, canvas.clientHeight);
  context.transform(across, 0, 0, down, x, y);
  const { items } = content.picture;
  paintBlocks(context, content, items, { width: 2 / across, height: 0.6 / down });
  paintBlocks(context, content, [...content.tints.keys()], { width: 4 / across, height: 2 / down });
  return whole;
}

function paintWindow(context: CanvasRenderingContext2D, { x, y, width, height }: Rectangle, color: string) {
  context.beginPath();
  context.roundRect(x, y, width, height, 3);
  context.strokeStyle = context.fillStyle = color;
  context.stroke();
  context.globalAlpha = 0.12;
  context.fill();
  context.globalAlpha = 1;
}

export function Minimap({ camera, content }: { camera: Camera; content: Content }) {
  const ref = useRef<HTMLCanvasElement>(null);
  const { picture, palette, tints } = content;

  useEffect(() => {
    const canvas = ref.current;
    if (!canvas) return;
    let whole: HTMLCanvasElement | undefined;
    const repaint = () => {
      const { clientWidth, clientHeight } = canvas;
      const isNeeded = !encloses(camera.area, { x: 0, y: 0, width: picture.view.width, height: picture.view.height });
      canvas.style.visibility = isNeeded ? "" : "hidden";
      if (clientHeight === 0 || !isNeeded) return;
      const context = prepareCanvas(canvas, clientWidth, clientHeight);
      if (whole?.height !== canvas.height) whole = paintWhole(canvas, { picture, palette, tints });
      context.clearRect(0, 0, clientWidth, clientHeight);
      context.drawImage(whole, 0, 0, clientWidth, clientHeight);
      const { across, down, x, y } = projection(picture.view, canvas);
      const { area } = camera;
      const [left, top] = [Math.max(2, x + area.x * across), Math.max(2, y + area.y * down)];
      const right = Math.min(clientWidth - 2, x + (area.x + area.width) * across);
      const bottom = Math.min(clientHeight - 2, y + (area.y + area.height) * down);
      const window = { x: left, y: top, width: Math.max(3, right - left), height: Math.max(3, bottom - top) };
      paintWindow(context, window, palette.accent);
    };
    repaint();
    return camera.onMove(repaint);
  }, [camera, picture, palette, tints]);

  function travel({ currentTarget, nativeEvent, buttons, pointerId }: PointerEvent<HTMLElement>) {
    if (buttons !== 1) return;
    currentTarget.setPointerCapture(pointerId);
    const { across, down, x, y } = projection(picture.view, currentTarget);
    const within = (place: number, size: number) => Math.max(0, Math.min(size, place));
    camera.centreOn({
      x: within((nativeEvent.offsetX - x) / across, picture.view.width),
      y: within((nativeEvent.offsetY - y) / down, picture.view.height),
    });
  }

  return (
    <canvas
      ref={ref}
      className="minimap floating"
      role="img"
      aria-label="Minimap"
      onPointerDown={travel}
      onPointerMove={travel}
    />
  );
}
