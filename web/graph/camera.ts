import { select, type Selection } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import {
  centreOf,
  distance,
  encloses,
  toScreen,
  visibleArea,
  type Point,
  type Rectangle,
  type Size,
  type Transform,
} from "./geometry.js";
import type { Item, Picture } from "./picture.js";

const MARGIN = 56;
const FITTING_MARGIN = 24;
const LARGEST_SCALE = 3;
const SMALLEST_SCALE = 0.02;
const READABLE_SCALE = 0.72;
const PIXELS_PER_LINE = 24;

/** Which part of the graph the canvas shows. Dragging and the wheel pan; Ctrl with the wheel, or a pinch, zooms. */
export class Camera {
  transform: Transform = zoomIdentity;
  readonly #behaviour = zoom<HTMLElement, unknown>();
  readonly #surface: Selection<HTMLElement, unknown, null, undefined>;
  readonly #listeners = new Set<() => void>();

  /** `mayPan` says whether a press starts a pan, or belongs to another gesture. */
  constructor(
    readonly element: HTMLElement,
    mayPan: (event: MouseEvent) => boolean,
  ) {
    this.#surface = select(element);
    this.#behaviour
      .scaleExtent([SMALLEST_SCALE, LARGEST_SCALE])
      .clickDistance(4)
      .wheelDelta(({ deltaY }: WheelEvent) => -Math.max(-30, Math.min(30, deltaY)) * 0.012)
      .filter((event: MouseEvent) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : mayPan(event)))
      .on("zoom", ({ transform }: D3ZoomEvent<HTMLElement, unknown>) => {
        this.transform = transform;
        for (const listener of this.#listeners) listener();
      });
    this.#surface.call(this.#behaviour).on("dblclick.zoom", null);
    this.#surface.on("wheel.pan", (event: WheelEvent) => this.#scroll(event), { passive: false });
  }

  get size(): Size {
    return { width: this.element.clientWidth, height: this.element.clientHeight };
  }

  get area(): Rectangle {
    return visibleArea(this.size, this.transform);
  }

  /** Returns a function that stops the calls. */
  onMove(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  moveTo({ x, y, k }: Transform): void {
    this.#behaviour.transform(this.#surface, zoomIdentity.translate(x, y).scale(k));
  }

  zoomBy(factor: number): void {
    this.#behaviour.scaleBy(this.#surface, factor);
  }

  centreOn(point: Point, k = this.transform.k): void {
    this.#pin(point, centreOf({ x: 0, y: 0, ...this.size }), k);
  }

  /** Moves only if it must. */
  bringIntoView(box: Rectangle): void {
    const head = { ...box, height: Math.min(box.height, 200) };
    const readable = this.transform.k >= READABLE_SCALE;
    if (!readable || !encloses(this.area, head)) this.centreOn(centreOf(head), readable ? this.transform.k : 1);
  }

  fit({ view }: Picture): void {
    this.centreOn({ x: view.width / 2, y: view.height / 2 }, Math.max(SMALLEST_SCALE, this.#scaleToFit(view)));
  }

  /** Goes to the start if nothing can be read from here. */
  comeCloser(picture: Picture): void {
    if (this.transform.k < READABLE_SCALE) this.showStart(picture);
  }

  /** The whole graph if it is small, else its start. */
  showStart(picture: Picture): void {
    const { view, items } = picture;
    if (this.#scaleToFit(view) >= READABLE_SCALE || !items[0]) return this.fit(picture);
    const { width, height } = this.size;
    const opening = picture
      .itemsIn({ x: 0, y: 0, width: view.width, height })
      .filter(({ kind }) => kind !== "openGroup");
    const left = opening.reduce((least, item) => Math.min(least, item.x), view.width);
    const right = opening.reduce((most, item) => Math.max(most, item.x + item.width), 0);
    const k = Math.max(READABLE_SCALE, Math.min(1, (width - 4 * MARGIN) / Math.abs(right - left)));
    const first = items.reduce((top, item) => (item.y < top.y ? item : top));
    const x = (right - left) * k <= width ? (left + right) / 2 : centreOf(first).x;
    this.#pin({ x, y: 0 }, { x: width / 2, y: MARGIN }, k);
  }

  /**
   * Keeps a card where it was on the screen: `preferred`, or else the survivor nearest the top of the view. A group that
   * is opened from afar comes near enough to read.
   */
  follow(before: Picture, after: Picture, preferred: string | undefined): void {
    const { area } = this;
    const focus = { x: area.x + area.width / 2, y: area.y + area.height / 4 };
    const remoteness = (item: Item) =>
      item.key === preferred ? -1 : distance(centreOf(item), focus) + (item.kind === "openGroup" ? 1e9 : 0);
    const [anchor] = before
      .itemsIn(area)
      .filter(({ key }) => after.itemWithKey.has(key))
      .sort((a, b) => remoteness(a) - remoteness(b));
    const moved = anchor && after.itemWithKey.get(anchor.key);
    if (!moved) return this.fit(after);
    const top = (item: Item) => ({ x: centreOf(item).x, y: item.y });
    const onScreen = toScreen(top(anchor), this.transform);
    // A group that was closed from inside had its top out of view.
    if (moved.kind === "closedGroup" && anchor.kind === "openGroup") onScreen.y = Math.max(MARGIN, onScreen.y);
    const isOpened = anchor.key === preferred && moved.kind === "openGroup";
    if (isOpened && this.transform.k < READABLE_SCALE) {
      this.#pin(top(moved), { x: this.size.width / 2, y: Math.min(onScreen.y, this.size.height / 3) }, READABLE_SCALE);
    } else {
      this.#pin(top(moved), onScreen, this.transform.k);
    }
  }

  #scaleToFit({ width, height }: Size): number {
    return Math.min(1.15, (this.size.width - 2 * MARGIN) / width, (this.size.height - 2 * FITTING_MARGIN) / height);
  }

  #pin(point: Point, onScreen: Point, k: number): void {
    this.moveTo({ x: Math.round(onScreen.x - point.x * k), y: Math.round(onScreen.y - point.y * k), k });
  }

  #scroll(event: WheelEvent): void {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) return;
    const step = (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE) / this.transform.k;
    const sideways = event.shiftKey && event.deltaX === 0;
    const [across, down] = sideways ? [event.deltaY, 0] : [event.deltaX, event.deltaY];
    this.#behaviour.translateBy(this.#surface, -across * step, -down * step);
  }
}
