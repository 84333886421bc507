import { Camera } from "./camera.js";
import type { Frame } from "./frame.js";
import { Gestures, type GestureListener } from "./gestures.js";
import { paint, prepareCanvas } from "./paint.js";

/** What the page decides; the rest of a frame follows the pointer. */
export type Content = Omit<Frame, "size" | "transform" | "hover" | "drag">;

/** A canvas with its camera and gestures. It repaints by itself, outside React, at most once a frame. */
export class Stage {
  readonly camera: Camera;
  readonly gestures: Gestures;
  #pointer: Pick<Frame, "hover" | "drag"> = {};
  #repaintPending = false;

  constructor(
    private readonly surface: HTMLElement,
    private readonly canvas: HTMLCanvasElement,
    private content: Content,
    listener: Omit<GestureListener, "show">,
  ) {
    this.camera = new Camera(surface, ({ button }) => button !== 2 && !this.gestures.busy);
    this.camera.onMove(() => this.#repaintSoon());
    this.gestures = new Gestures(surface, this.camera, () => this.content.picture, {
      ...listener,
      show: (hover, drag) => {
        if (hover ?? drag ?? this.#pointer.hover ?? this.#pointer.drag) this.#repaintSoon();
        this.#pointer = { hover, drag };
      },
    });
  }

  /** Returns a function that ends it. */
  start(): () => void {
    const stop = new AbortController();
    this.gestures.listen(stop.signal);
    const resizing = new ResizeObserver(() => this.camera.zoomBy(1));
    resizing.observe(this.surface);
    return () => {
      stop.abort();
      resizing.disconnect();
    };
  }

  show(content: Content): void {
    if (content.picture !== this.content.picture) this.#pointer = {};
    this.content = content;
    this.#repaintSoon();
  }

  #repaintSoon(): void {
    if (this.#repaintPending) return;
    this.#repaintPending = true;
    requestAnimationFrame(() => {
      this.#repaintPending = false;
      const { size, transform } = this.camera;
      if (size.width === 0) return;
      paint(prepareCanvas(this.canvas, size.width, size.height), {
        ...this.content,
        ...this.#pointer,
        size,
        transform,
      });
      this.canvas.dataset.painted = "true";
    });
  }
}
