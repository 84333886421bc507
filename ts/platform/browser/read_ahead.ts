// In a browser a read costs about as much as a megabyte, whatever its length, and the core makes thousands of short
// ones. So each takes more than it was asked for, and twice as much again while they follow one another.

const leastRead = 256 << 10;
const mostRead = 8 << 20;
/** A comparison or a transposition goes through several places of a file by turns. */
const mostKept = 4;

interface Stretch {
  file: unknown;
  start: number;
  bytes: Uint8Array;
}

/** The last used comes last. They are dropped at the end of each request, since a file may change. */
let kept: Stretch[] = [];

const endOf = ({ start, bytes }: Stretch): number => start + bytes.length;

/** `file` is whatever tells this file from others. `read` may give less than it is asked for at the file's end. */
export function readAhead(
  file: unknown,
  start: number,
  end: number,
  read: (start: number, end: number) => Uint8Array,
): Uint8Array {
  if (end - start >= mostRead) return read(start, end);
  if (kept.length === 0) queueMicrotask(() => (kept = []));
  const earlier = kept.filter((stretch) => stretch.file === file && stretch.start <= start);
  const holding = earlier.find((stretch) => end <= endOf(stretch));
  const before = holding ?? earlier.findLast((stretch) => start <= endOf(stretch) + leastRead);
  const length = Math.max(end - start, leastRead, Math.min(mostRead, 2 * (before?.bytes.length ?? 0)));
  const stretch = holding ?? { file, start, bytes: read(start, start + length) };
  kept = [...kept.filter((other) => other !== before), stretch].slice(-mostKept);
  return stretch.bytes.subarray(start - stretch.start, end - stretch.start);
}
