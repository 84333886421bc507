import { OnnxsmithError, quoted } from "../../errors.js";
import type { FileInput } from "../../types.js";
import type { InputValue } from "../inputs/options.js";

/** One run's inputs: a .npz, .npy, PNG, JPEG or WAV file, or the inputs themselves. In Node, a folder gives its files. */
export type Sample = FileInput | Record<string, InputValue>;

/** How a picture becomes an input. A float input gets (pixel - mean) / std, with pixels from 0 to `max`. */
export interface ImageOptions {
  /** Height and width, or one number for both. The default is what the input declares, or else the picture's own. */
  size?: number | readonly number[];
  /** One number, or one for each channel in the model's order. */
  mean?: number | readonly number[];
  std?: number | readonly number[];
  /** The value of white. The default is 1, or 255 for an input of integers. */
  max?: number;
  /** The default is read off the input's shape. */
  layout?: "NCHW" | "NHWC";
  /** The default is "RGB". */
  channels?: "RGB" | "BGR";
  /** For a picture of other proportions: "stretch" (the default), "crop" to its middle, or "pad" with black. */
  fit?: "stretch" | "crop" | "pad";
}

export interface SampleOptions {
  /** They are read one at a time. A FileList serves as a list. */
  samples?: Sample | Iterable<Sample>;
  image?: ImageOptions;
  /** The rate in hertz that the model expects of a sound. The default is 16000. */
  sampleRate?: number;
  /** The input that takes a picture, a sound or a .npy file, where several could. */
  sampleInput?: string;
  onWarning?: (warning: string) => void;
}

export const IMAGE_CHOICES = {
  layout: ["NCHW", "NHWC"],
  channels: ["RGB", "BGR"],
  fit: ["stretch", "crop", "pad"],
} as const;

const [LEAST_RATE, GREATEST_RATE] = [1000, 768000];

export const badOption = (message: string): OnnxsmithError => new OnnxsmithError("BAD_ARGUMENT", message);

function checkImageOptions({ size = 1, mean = 0, std = 1, max = 1, ...choices }: ImageOptions): void {
  for (const [name, choice] of Object.entries<string | undefined>(choices)) {
    const legal = new Map<string, readonly string[]>(Object.entries(IMAGE_CHOICES)).get(name);
    if (!legal) throw badOption(`There is no image option ${quoted(name)}.`);
    if (choice !== undefined && !legal.includes(choice))
      throw badOption(`The image's ${name} must be one of ${legal.join(", ")}.`);
  }
  const sizes = [size].flat();
  if (![1, 2].includes(sizes.length) || !sizes.every((side) => Number.isSafeInteger(side) && side > 0))
    throw badOption("The image's size is a height and a width, or one whole number for both.");
  if (![mean].flat().every(Number.isFinite)) throw badOption("The image's mean must be numbers.");
  if (![std, max].flat().every((number) => Number.isFinite(number) && number > 0))
    throw badOption("The image's std and max must be numbers above 0.");
}

export function checkSampleOptions({ samples, image = {}, sampleRate, sampleInput }: SampleOptions): void {
  const settings = [...(Object.values(image) as unknown[]), sampleRate, sampleInput];
  if (samples === undefined && settings.some((setting) => setting !== undefined))
    throw badOption("Options for images and sounds apply to samples, and none are given.");
  checkImageOptions(image);
  if (
    sampleRate !== undefined &&
    !(Number.isInteger(sampleRate) && sampleRate >= LEAST_RATE && sampleRate <= GREATEST_RATE)
  )
    throw badOption(
      `The sample rate is a whole number of hertz from ${LEAST_RATE} to ${GREATEST_RATE}, such as 16000.`,
    );
}
