// --samples, and the flags that say how a picture or a sound becomes an input.
import { Option } from "commander";
import type { ImageOptions, SampleOptions } from "../../index.js";
import { IMAGE_CHOICES } from "../../runtime/samples/options.js";
import { parseNumber, parseNumbers } from "./flags.js";

export type SampleFlags = Pick<SampleOptions, "sampleRate" | "sampleInput"> & { samples?: string[] } & {
  [Name in keyof ImageOptions as `image${Capitalize<Name>}`]: ImageOptions[Name];
};

/** Takes 1,2,3 and 1 2 3 alike. */
function numbersOption(flags: string, help: string): Option {
  return new Option(flags, help).argParser((text, earlier: number[] | undefined) => [
    ...(earlier ?? []),
    ...parseNumbers(text),
  ]);
}

function choiceOption(name: keyof typeof IMAGE_CHOICES, help: string): Option {
  const choices: readonly string[] = IMAGE_CHOICES[name];
  const option = new Option(`--image-${name} <choice>`, help).choices(choices);
  const check = option.parseArg!;
  return option.argParser((text, earlier: string) =>
    check(choices.find((choice) => choice.toLowerCase() === text.toLowerCase()) ?? text, earlier),
  );
}

export function sampleOptions(): Option[] {
  return [
    new Option(
      "--samples <path...>",
      "Real inputs, each for one run: .npz, .npy, PNG, JPEG or WAV files, or folders of them.",
    ),
    numbersOption(
      "--image-size <height-and-width...>",
      "The size to scale pictures to. (default: the input's, or their own)",
    ),
    numbersOption("--image-mean <numbers...>", "Subtracted from the pixels: one number, or one for each channel."),
    numbersOption("--image-std <numbers...>", "What they are then divided by."),
    new Option("--image-max <number>", "The value of white before that. (default: 1, or 255 for integers)").argParser(
      parseNumber,
    ),
    choiceOption("layout", "Where the channels are, if the input's shape does not tell."),
    choiceOption("channels", "The model's order of colours; RGB by default."),
    choiceOption("fit", "For a picture of other proportions; stretch by default."),
    new Option("--sample-rate <hertz>", "The rate that the model expects of a sound. (default: 16000)").argParser(
      parseNumber,
    ),
    new Option("--sample-input <input>", "The input that takes the pictures or sounds, where several could."),
  ];
}

export function sampleOptionsFrom(flags: SampleFlags): Omit<SampleOptions, "onWarning"> {
  const { samples, sampleRate, sampleInput, imageSize: size, imageMean: mean, imageStd: std, imageMax: max } = flags;
  const image = { size, mean, std, max, layout: flags.imageLayout, channels: flags.imageChannels, fit: flags.imageFit };
  const isSet = Object.values(image).some((setting) => setting !== undefined);
  return { samples, sampleRate, sampleInput, image: isSet ? image : undefined };
}
