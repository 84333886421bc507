// Lists the samples that a caller gave, and reads one when its turn comes.
import { platform } from "#platform";
import { isFileInput, nameOf } from "../../core/inputs.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import type { FileInput } from "../../types.js";
import { nameList } from "../messages.js";
import { badOption } from "./options.js";
import type { Sample, SampleOptions } from "./options.js";

export interface NamedSample {
  name: string;
  sample: Sample;
}

export type Format = "npz" | "npy" | "png" | "jpeg" | "wav";

export const FORMATS_TEXT = ".npz, .npy, PNG, JPEG or WAV";
const MOST_BYTES = 2 ** 31;
const EXTENSIONS = /\.(npz|npy|png|jpe?g|jfif|wav)$/i;
/** What file managers and archivers leave in a folder. */
const LITTER = /(^|[/\\])(\.|__MACOSX[/\\]|Thumbs\.db$|desktop\.ini$)/i;
const SIGNATURES: [Format, RegExp][] = [
  ["npz", /^PK/],
  ["npy", /^\x93NUMPY/],
  ["png", /^\x89PNG/],
  ["jpeg", /^\xff\xd8\xff/],
  ["wav", /^(RIFF|RIFX|RF64).{4}WAVE/s],
];

/** By content, since a picture saved from the web often has another format's extension. */
export function formatOf(bytes: Uint8Array): Format {
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  const format = SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
  if (format) return format;
  throw new OnnxsmithError("BAD_VALUE", bytes.length > 0 ? `This is no ${FORMATS_TEXT} file.` : "The file is empty.");
}

export async function readFile(file: FileInput, name: string): Promise<Uint8Array> {
  const source = await platform.openSource(file, name);
  try {
    if (source.size <= MOST_BYTES) return await platform.toBytes(source, {});
    throw new OnnxsmithError("LIMIT", `${quoted(name)} is larger than ${MOST_BYTES / 2 ** 30} GiB.`);
  } finally {
    platform.release(source);
  }
}

/** A sample, and where it lies in its folder if it was not chosen by itself. */
type Found = NamedSample & { within?: string };

function expand(sample: Sample, index: number): Found[] {
  const unnamed = `sample ${index + 1}`;
  if (typeof sample === "string" || sample instanceof URL) {
    const path = sample instanceof URL ? platform.relativeName(sample) || "." : sample;
    const files = platform.filesUnder(path)?.sort(new Intl.Collator("en", { numeric: true }).compare);
    if (!files) return [{ name: path, sample }];
    return files.map((within) => {
      const name = platform.inFolder(within, path);
      return { name, sample: name, within };
    });
  }
  if (isFileInput(sample)) {
    const path = (sample as Partial<File>).webkitRelativePath;
    return [
      path ? { name: path, sample, within: path.replace(/^.*?\//, "") } : { name: nameOf(sample, unnamed), sample },
    ];
  }
  if (typeof sample === "object" && sample !== null && !Array.isArray(sample) && !ArrayBuffer.isView(sample))
    return [{ name: unnamed, sample }];
  throw badOption(`Each sample is a file, or an object with inputs by name, and ${unnamed} is neither.`);
}

export function listSamples(
  samples: NonNullable<SampleOptions["samples"]>,
  warn: (text: string) => void,
): NamedSample[] {
  const isList = typeof samples === "object" && !ArrayBuffer.isView(samples) && Symbol.iterator in samples;
  const given = isList ? [...(samples as Iterable<Sample>)] : [samples as Sample];
  const found = given.flatMap(expand).filter(({ within }) => within === undefined || !LITTER.test(within));
  const isSample = ({ within }: Found) => within === undefined || EXTENSIONS.test(within);
  const [used, others] = [found.filter(isSample), found.filter((item) => !isSample(item))];
  if (used.length === 0) {
    const folders = given.filter((sample) => typeof sample === "string");
    const where = folders.length > 0 ? `in ${nameList(folders)}` : "among the samples";
    throw new OnnxsmithError("NOT_FOUND", `There is no ${FORMATS_TEXT} file ${where}.`);
  }
  if (others.length > 0) warn(`Passed over, as no ${FORMATS_TEXT} files: ${nameList(others.map(({ name }) => name))}.`);
  return used;
}
