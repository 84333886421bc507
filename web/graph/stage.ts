import { Camera } from "./camera.js";
import type { Frame } from "./frame.js";
import { Gestures, type GestureListener } from "./gestures.js";
import { paint, prepareCanvas } from "./paint.js";

/** What the page decides; the rest of a frame follows the pointer. */
export type Content = Omit<Frame, "size" | "transform" | "hover" | "drag">;

export type StageListener = Omit<GestureListener, "show">;

/** A canvas with its camera and gestures. It repaints by itself, outside React, at most once a frame. */
export class Stage {
  readonly camera: Camera;
  /** Without a listener it only pans and zooms. */
  readonly gestures: Gestures | undefined;
  #pointer: Pick<Frame, "hover" | "drag"> = {};
  #nextFrame: number | undefined;

  constructor(
    private readonly surface: HTMLElement,
    private readonly canvas: HTMLCanvasElement,
    private content: Content,
    listener: StageListener | undefined,
  ) {
    this.camera = new Camera(surface, ({ button }) => button !== 2 && !this.gestures?.busy);
    this.camera.onMove(() => this.#repaintSoon());
    if (!listener) return;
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
    this.gestures?.listen(stop.signal);
    let { width } = this.camera.size;
    // What is in the middle stays there.
    const resizing = new ResizeObserver(() => {
      const { transform, size } = this.camera;
      this.camera.moveTo({ ...transform, x: transform.x + Math.trunc((size.width - width) / 2) });
      width = size.width;
    });
    resizing.observe(this.surface);
    return () => {
      stop.abort();
      resizing.disconnect();
    };
  }

  /** Paints at once, so that the canvas changes in the same frame as the page around it. */
  show(content: Content): void {
    if (content.picture !== this.content.picture) this.#pointer = {};
    this.content = content;
    this.#paint();
  }

  #repaintSoon(): void {
    this.#nextFrame ??= requestAnimationFrame(() => this.#paint());
  }

  #paint(): void {
    if (this.#nextFrame !== undefined) cancelAnimationFrame(this.#nextFrame);
    this.#nextFrame = undefined;
    const { size, transform } = this.camera;
    if (size.width === 0) return;
    paint(prepareCanvas(this.canvas, size.width, size.height), { ...this.content, ...this.#pointer, size, transform });
    this.canvas.dataset.painted = "true";
  }
}
