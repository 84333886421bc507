import { OnnxsmithError } from "../errors.js";

/** Bytes that never change. It is plain data, so it can be posted to a worker; the platform reads it. */
export type Source = { size: number } & (
  | { kind: "bytes"; bytes: Uint8Array }
  | { kind: "blob"; blob: Blob; name: string }
  | { kind: "remote"; url: string; name: string }
  /** One with no descriptor is opened for each read. `identity` is its device and inode. */
  | { kind: "file"; descriptor: number | undefined; path: string; identity: string; modified: number }
  /** `starts` has each range's position. */
  | { kind: "joined"; ranges: SourceRange[]; starts: number[] }
);

export interface SourceRange {
  source: Source;
  offset: number;
  length: number;
}

export function joinRanges(ranges: SourceRange[]): Source {
  let size = 0;
  const starts = ranges.map(({ length }) => (size += length) - length);
  return { kind: "joined", ranges, starts, size };
}

/** Fills `target` from a joined source, by calling `read` for each of the ranges that it touches. */
export function readJoined(
  { ranges, starts }: Source & { kind: "joined" },
  offset: number,
  target: Uint8Array,
  read: (source: Source, offset: number, target: Uint8Array) => void,
): void {
  let index = 0;
  for (let step = 2 ** Math.floor(Math.log2(starts.length)); step >= 1; step /= 2) {
    if ((starts[index + step] ?? Infinity) <= offset) index += step;
  }
  for (let done = 0; done < target.length; index++) {
    const range = ranges[index];
    if (!range) throw new OnnxsmithError("INTERNAL", "A read went past the end of a model.");
    const skipped = offset + done - (starts[index] ?? 0);
    const length = Math.min(range.length - skipped, target.length - done);
    read(range.source, range.offset + skipped, target.subarray(done, done + length));
    done += length;
  }
}

/** A model's data file, or the end of the sentence "the data file 'x' ...". */
export type DataBinding = { location: string } & ({ source: Source } | { problem: string });

/** Everything that opening a model needs. */
export interface ModelFiles {
  name: string;
  source: Source;
  data: DataBinding[];
  /** The codes of the errors that were added on its way here: by edits before a copy, a split or a merge. */
  inheritedErrors?: string[];
}

/** The model file and the data files that are there. */
export function presentFiles({ name, source, data }: ModelFiles): { name: string; source: Source }[] {
  return [
    { name, source },
    ...data.flatMap((file) => ("source" in file ? [{ name: file.location, source: file.source }] : [])),
  ];
}
