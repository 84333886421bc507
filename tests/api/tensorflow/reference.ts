// TensorFlow's operators as its documentation defines them, in plain loops over NHWC data.

export interface Dense {
  shape: number[];
  data: number[];
}

export type Pair = [number, number];
export type Four = [number, number, number, number];

const sizeOf = (shape: number[]) => shape.reduce((product, size) => product * size, 1);

export function tabulate<Shape extends number[]>(shape: [...Shape], value: (index: Shape) => number): Dense {
  const data = Array.from({ length: sizeOf(shape) }, (_, flat) =>
    value(shape.map((size, axis) => Math.floor(flat / sizeOf(shape.slice(axis + 1))) % size) as Shape),
  );
  return { shape, data };
}

/** NaN outside the tensor. */
export function at({ shape, data }: Dense, ...index: number[]): number {
  if (index.some((position, axis) => position < 0 || position >= (shape[axis] ?? 0))) return NaN;
  return data[index.reduce((flat, position, axis) => flat * (shape[axis] ?? 0) + position, 0)] ?? NaN;
}

/** Repeatable values between -1 and 1, with no pattern along any axis. */
export function sample(shape: number[], seed = 1): Dense {
  return { shape, data: Array.from({ length: sizeOf(shape) }, (_, i) => Math.fround(Math.sin((i + seed) ** 2))) };
}

export const map = (x: Dense, change: (value: number, flat: number) => number): Dense => ({
  shape: x.shape,
  data: x.data.map(change),
});

export const total = (values: number[]) => values.reduce((sum, value) => sum + value, 0);

export interface Sliding {
  stride: number;
  dilation: number;
  padding: "SAME" | "VALID";
}

/** The size of the result along one axis, and where a tap of the kernel reads. */
function slide(size: number, kernel: number, { stride, dilation, padding }: Sliding) {
  const reach = (kernel - 1) * dilation + 1;
  const count = Math.ceil((padding === "SAME" ? size : size - reach + 1) / stride);
  const before = Math.floor(Math.max((count - 1) * stride + reach - size, 0) / 2);
  return { count, source: (position: number, tap: number) => position * stride + tap * dilation - before };
}

export function conv2d(x: Dense, filter: Dense, sliding: Sliding): Dense {
  const [batch, height, width, channels] = x.shape as Four;
  const [rows, columns, taken, made] = filter.shape as Four;
  const [down, across] = [slide(height, rows, sliding), slide(width, columns, sliding)];
  return tabulate([batch, down.count, across.count, made], ([n, i, j, o]) => {
    const first = Math.floor(o / (made / (channels / taken))) * taken;
    const products = tabulate(
      [rows, columns, taken],
      ([r, c, k]) => (at(x, n, down.source(i, r), across.source(j, c), first + k) || 0) * at(filter, r, c, k, o),
    );
    return total(products.data);
  });
}

/** Sends each value of `y` back along the taps that would have made it from a tensor of that shape. */
export function conv2dTranspose(shape: Four, filter: Dense, y: Dense, sliding: Sliding): Dense {
  const [rows, columns, , made] = filter.shape as Four;
  const [down, across] = [slide(shape[1], rows, sliding), slide(shape[2], columns, sliding)];
  return tabulate(shape, ([n, h, w, k]) => {
    const products = tabulate([down.count, across.count, rows, columns, made], ([i, j, r, c, o]) =>
      down.source(i, r) === h && across.source(j, c) === w ? at(y, n, i, j, o) * at(filter, r, c, k, o) : 0,
    );
    return total(products.data);
  });
}

export function pool(x: Dense, size: number, sliding: Sliding, reduce: (values: number[]) => number): Dense {
  const [batch, height, width, channels] = x.shape as Four;
  const [down, across] = [slide(height, size, sliding), slide(width, size, sliding)];
  return tabulate([batch, down.count, across.count, channels], ([n, i, j, k]) => {
    const window = tabulate([size, size], ([r, c]) => at(x, n, down.source(i, r), across.source(j, c), k));
    return reduce(window.data.filter((value) => !Number.isNaN(value)));
  });
}
