import type { Camera } from "./camera.js";
import type { Drag } from "./frame.js";
import { distance, encloses, spanning, toGraph, type Point } from "./geometry.js";
import { hitTest, type Hit } from "./hit-test.js";
import type { Edge, Item, Picture } from "./picture.js";

const LONGEST_CLICK_IN_PIXELS = 4;

export interface GestureListener {
  /** What is under the pointer, or being dragged, has changed. */
  show(hover: Hit | undefined, drag: Drag | undefined): void;
  click(hit: Hit | undefined, adding: boolean): void;
  doubleClick(hit: Hit): void;
  enclose(items: Item[]): void;
  connect(edge: Edge, onto: Hit): void;
}

function describe(hit: Hit | undefined): string {
  if (hit?.kind === "handle") return `Drag to feed ${hit.edge.name} to another node`;
  if (hit?.kind === "wire") return hit.wire.edge.name;
  return hit?.kind === "item" ? hit.row?.constant || hit.item.name : "";
}

/** Turns the pointer's events into clicks and drags on the picture. Panning is the camera's. */
export class Gestures {
  #press: { at: Point; edge: Edge | undefined } | undefined;
  #dragged = false;

  constructor(
    private readonly element: HTMLElement,
    private readonly camera: Camera,
    private readonly picture: () => Picture,
    private readonly listener: GestureListener,
  ) {}

  listen(signal: AbortSignal): void {
    const { element, listener } = this;
    element.addEventListener("pointerdown", (event) => this.#begin(event), { signal });
    element.addEventListener("pointermove", (event) => this.#move(event), { signal });
    element.addEventListener("pointerup", (event) => this.#end(event), { signal });
    element.addEventListener("pointercancel", () => this.#reset(), { signal });
    element.addEventListener("pointerleave", () => this.#reset(), { signal });
    element.addEventListener(
      "click",
      (event) => {
        if (!this.#dragged && event.detail < 2)
          listener.click(this.hitAt(event), event.shiftKey || event.ctrlKey || event.metaKey);
      },
      { signal },
    );
    element.addEventListener(
      "dblclick",
      (event) => {
        const hit = this.hitAt(event);
        if (hit) listener.doubleClick(hit);
      },
      { signal },
    );
  }

  /** Whether a press has begun a drag of ours. */
  get busy(): boolean {
    return this.#press !== undefined;
  }

  hitAt(event: MouseEvent): Hit | undefined {
    return hitTest(this.picture(), this.#pointOf(event), this.camera.transform.k);
  }

  /** A file that is dragged over the page makes no pointer events. */
  hover(event: MouseEvent): void {
    this.listener.show(this.hitAt(event), undefined);
  }

  #pointOf({ clientX, clientY }: MouseEvent): Point {
    const { left, top } = this.element.getBoundingClientRect();
    return toGraph({ x: clientX - left, y: clientY - top }, this.camera.transform);
  }

  #begin(event: PointerEvent): void {
    this.#dragged = false;
    const hit = this.hitAt(event);
    if (event.button !== 0 || (hit?.kind !== "handle" && !event.shiftKey)) return;
    this.#press = { at: this.#pointOf(event), edge: hit?.kind === "handle" ? hit.edge : undefined };
    this.element.setPointerCapture(event.pointerId);
  }

  #move(event: PointerEvent): void {
    const [press, to] = [this.#press, this.#pointOf(event)];
    if (!press && event.buttons !== 0) return;
    const hit = this.hitAt(event);
    this.element.title = press ? "" : describe(hit);
    this.element.style.cursor = press || hit?.kind === "handle" ? "crosshair" : hit ? "pointer" : "";
    this.#dragged ||= press !== undefined && distance(press.at, to) * this.camera.transform.k > LONGEST_CLICK_IN_PIXELS;
    if (!press || !this.#dragged) this.listener.show(hit, undefined);
    else if (press.edge) this.listener.show(hit, { kind: "connection", edge: press.edge, to });
    else this.listener.show(undefined, { kind: "marquee", area: spanning(press.at, to) });
  }

  #end(event: PointerEvent): void {
    const press = this.#press;
    if (!press) return;
    this.#reset();
    if (!this.#dragged) return;
    if (press.edge) {
      const onto = this.hitAt(event);
      if (onto) this.listener.connect(press.edge, onto);
      return;
    }
    const area = spanning(press.at, this.#pointOf(event));
    const touched = this.picture().itemsIn(area);
    this.listener.enclose(touched.filter((item) => item.kind !== "openGroup" || encloses(area, item)));
  }

  #reset(): void {
    this.#press = undefined;
    this.listener.show(undefined, undefined);
  }
}
