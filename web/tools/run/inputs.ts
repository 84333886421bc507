// What the user has chosen to run a model on. Run and Verify share it.
import type { ImageOptions, InputOptions, InputValue, ModelInfo, SampleOptions } from "onnxsmith";
import { DocState } from "../../state/doc-state.js";

export const PIXEL_SCALES = {
  "0 to 1": {},
  "ImageNet's mean and deviation": { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] },
  "-1 to 1": { mean: [0.5], std: [0.5] },
  "0 to 255": { max: 255 },
} satisfies Record<string, ImageOptions>;

/** All but the files is text as it was typed. */
export interface Inputs {
  samples: File[];
  /** By symbol. */
  sizes: Record<string, string>;
  /** These two are by input. */
  shapes: Record<string, string>;
  values: Record<string, string>;
  seed: string;
  pixelScale: keyof typeof PIXEL_SCALES;
  fit: ImageOptions["fit"] & {};
  channels: ImageOptions["channels"] & {};
  imageSize: string;
  sampleRate: string;
}

export const chosenInputs = new DocState<Inputs>({
  samples: [],
  sizes: {},
  shapes: {},
  values: {},
  seed: "",
  pixelScale: "0 to 1",
  fit: "stretch",
  channels: "RGB",
  imageSize: "",
  sampleRate: "",
});

export const isImage = ({ name }: File) => /\.(png|jpe?g)$/i.test(name);

export const isSound = ({ name }: File) => /\.wav$/i.test(name);

export const symbolsOf = ({ inputs }: ModelInfo): string[] => [
  ...new Set(inputs.flatMap(({ shape }) => shape?.filter((size) => typeof size === "string") ?? [])),
];

/** Takes 1,3,224 and 1x3x224 and [1, 3, 224] alike. */
function wholeNumbers(what: string, text: string): number[] {
  const words = text.split(/[\s,x×*[\]()]+/i).filter(Boolean);
  if (words.length > 0 && words.every((word) => /^\d+$/.test(word))) return words.map(Number);
  throw new Error(`${what} takes whole numbers, not “${text}”.`);
}

/** Undefined for an empty field. */
export function numberIn(what: string, text: string): number | undefined {
  if (text.trim() === "") return undefined;
  if (Number.isNaN(Number(text))) throw new Error(`${what} takes a number such as 0.001 or 1e-3, not “${text}”.`);
  return Number(text);
}

function valuesIn(name: string, text: string): InputValue {
  try {
    return JSON.parse(/^\s*\[|^[^,]*$/.test(text) ? text : `[${text}]`) as InputValue;
  } catch {
    throw new Error(`The values of ${name} must be a number, a list such as [[1, 2, 3]], or text in double quotes.`);
  }
}

export const samplesText = ({ samples }: Inputs): string =>
  samples.length > 0
    ? `It measures on ${samples.length === 1 ? samples[0]?.name : `the ${samples.length} samples`}, as chosen in Run.`
    : "To measure on real inputs, choose some in Run first.";

export function samplesOf({ samples, pixelScale, fit, channels, imageSize, sampleRate }: Inputs): SampleOptions {
  const [height, width = height] = imageSize.trim() === "" ? [] : wholeNumbers("The photo's size", imageSize);
  const size = height !== undefined && width !== undefined ? { size: [height, width] as [number, number] } : {};
  return {
    ...(samples.length > 0 && { samples }),
    ...(samples.some(isImage) && { image: { ...PIXEL_SCALES[pixelScale], fit, channels, ...size } }),
    ...(samples.some(isSound) && { sampleRate: numberIn("The sample rate", sampleRate) }),
  };
}

/** As `run` and `verify` take them. What was typed for an input or symbol that has since gone is left out. */
export function optionsOf(chosen: Inputs, info: ModelInfo) {
  const names = info.inputs.map(({ name }) => name);
  const parsed = <T>(texts: Record<string, string>, known: string[], parse: (name: string, text: string) => T) =>
    Object.fromEntries(
      Object.entries(texts).flatMap(([name, text]) => (known.includes(name) ? [[name, parse(name, text)]] : [])),
    );
  const options: InputOptions & SampleOptions = {
    sizes: parsed(chosen.sizes, symbolsOf(info), (name, text) => {
      const list = wholeNumbers(name, text);
      return list.length === 1 ? (list[0] as number) : list;
    }),
    shapes: parsed(chosen.shapes, names, (name, text) => wholeNumbers(`The shape of ${name}`, text)),
    seed: numberIn("The seed", chosen.seed),
    ...samplesOf(chosen),
  };
  return { inputs: parsed(chosen.values, names, valuesIn), options };
}
