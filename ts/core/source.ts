/** Bytes that never change. It is plain data, so it can be posted to a worker; the platform reads it. */
export type Source = { size: number } & (
  | { kind: "bytes"; bytes: Uint8Array }
  | { kind: "blob"; blob: Blob; name: string }
  | { kind: "file"; descriptor: number; path: string; modified: number }
  /** `starts` has each range's position. */
  | { kind: "joined"; ranges: SourceRange[]; starts: number[] }
);

export interface SourceRange {
  source: Source;
  offset: number;
  length: number;
}

/** A model's data file, or the end of the sentence "the data file 'x' ...". */
export type DataBinding = { location: string } & ({ source: Source } | { problem: string });

/** Everything that opening a model needs. */
export interface ModelFiles {
  name: string;
  source: Source;
  data: DataBinding[];
}

/** The model file and the data files that are there. */
export function presentFiles({ name, source, data }: ModelFiles): { name: string; source: Source }[] {
  return [
    { name, source },
    ...data.flatMap((file) => ("source" in file ? [{ name: file.location, source: file.source }] : [])),
  ];
}
