// The files that a model was opened from, and how to tell whether they are still the same.
import { OnnxsmithError, type RemoteFile } from "onnxsmith";
import { checksumOf } from "./checksum.js";

const SAMPLED_WHOLE_BYTES = 1 << 20;
const SAMPLE_COUNT = 64;
const SAMPLE_BYTES = 1024;

/** `onnxsmith edit` serves a large file by ranges. */
export type SourceFile = File | (RemoteFile & { lastModified: number });

/** A file's name is its path from the model's folder. */
export interface Source {
  file: SourceFile;
  dataFiles: SourceFile[];
  /** What the page "made", by merging for example, consists of ranges of other models' files. */
  origin: "disk" | "server" | "made";
  /** The TensorFlow graph that it was converted from. */
  frozenGraph?: File;
}

export const sourceChanged = (name: string, cause?: unknown) =>
  new OnnxsmithError("SOURCE_CHANGED", `A file that ${name} reads has changed on disk since it was opened.`, { cause });

/** The same for the same file in a later visit. */
export const identityOf = ({ file, origin }: Source): string =>
  JSON.stringify([file.name, file.size, origin === "made" ? 0 : file.lastModified]);

function samplesOf(file: SourceFile): Blob[] {
  if (!(file instanceof File)) return [];
  if (file.size <= SAMPLED_WHOLE_BYTES) return [file];
  return Array.from({ length: SAMPLE_COUNT + 1 }, (_, sample) => {
    const start = Math.floor(((file.size - SAMPLE_BYTES) * sample) / SAMPLE_COUNT);
    return file.slice(start, start + SAMPLE_BYTES);
  });
}

/** A checksum of samples of each file on disk; undefined if one cannot be read. */
export async function fingerprintOf({ file, dataFiles, origin }: Source): Promise<string | undefined> {
  if (origin === "server") return "";
  return checksumOf(new Blob([file, ...dataFiles].flatMap(samplesOf))).catch(() => undefined);
}

/** The server refuses a file that has changed. */
export async function isStillServed({ file, dataFiles }: Source): Promise<boolean> {
  const addresses = [file, ...dataFiles].flatMap((each) => (each instanceof File ? [] : [each.url]));
  const answers = addresses.map((url) =>
    fetch(url, { method: "HEAD" }).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  return !(await Promise.all(answers)).includes(false);
}
