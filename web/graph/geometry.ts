export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Rectangle = Point & Size;

/** A point of the graph is drawn at `point * k + (x, y)`. */
export interface Transform extends Point {
  k: number;
}

export const centreOf = (box: Rectangle): Point => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });

export const distance = (a: Point, b: Point): number => Math.hypot(a.x - b.x, a.y - b.y);

export const around = ({ x, y }: Point, reach: number): Rectangle => ({
  x: x - reach,
  y: y - reach,
  width: 2 * reach,
  height: 2 * reach,
});

export const spanning = (a: Point, b: Point): Rectangle => ({
  x: Math.min(a.x, b.x),
  y: Math.min(a.y, b.y),
  width: Math.abs(a.x - b.x),
  height: Math.abs(a.y - b.y),
});

export const encloses = (outer: Rectangle, inner: Rectangle): boolean =>
  inner.x >= outer.x &&
  inner.y >= outer.y &&
  inner.x + inner.width <= outer.x + outer.width &&
  inner.y + inner.height <= outer.y + outer.height;

export const toScreen = (point: Point, { x, y, k }: Transform): Point => ({ x: point.x * k + x, y: point.y * k + y });

export const toGraph = (point: Point, { x, y, k }: Transform): Point => ({
  x: (point.x - x) / k,
  y: (point.y - y) / k,
});

/** The part of the graph that a canvas of this size shows. */
export const visibleArea = (size: Size, transform: Transform): Rectangle => ({
  ...toGraph({ x: 0, y: 0 }, transform),
  width: size.width / transform.k,
  height: size.height / transform.k,
});
