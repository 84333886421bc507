// The flags that say what to feed a model and how to compare two, shared by `run`, `verify` and `--verify`.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { VerifyOptions } from "../../index.js";

export type InputFlags = Pick<VerifyOptions, "sizes" | "shapes" | "ranges" | "seed"> & { inputs?: string[] };

export function parseNumber(text: string): number {
  if (text.trim() !== "" && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError(`'${text}' is not a number.`);
}

export const parseDecibels = (text: string): number => parseNumber(text.replace(/\s*db$/i, ""));

/** 1,3,224,224 or 1x3x224x224, with or without brackets. */
export function parseNumbers(text: string): number[] {
  return text
    .split(/[\s,x[\]()]+/)
    .filter(Boolean)
    .map(parseNumber);
}

function parseRange(text: string): number[] {
  const ends = parseNumbers(text.replace(/\.\.|:/, ","));
  if (ends.length !== 2) throw new InvalidArgumentError("Give the least and the greatest value, as in pixels=0,255.");
  return ends;
}

/** A name, which an order of axes may follow: pixels[0,2,3,1]. */
function parseTarget(text: string): { name?: string; perm?: number[] } {
  const [, name, perm] = /^(.*?)(\[\d+(?:\s*,\s*\d+)+\])?$/s.exec(text)!;
  return { ...(name && { name }), ...(perm && { perm: parseNumbers(perm) }) };
}

function pairsOption(flags: string, help: string, parseValue: (text: string) => unknown): Option {
  return new Option(flags, help).argParser((item: string, earlier: object | undefined) => {
    const split = item.lastIndexOf("=");
    if (split < 1) throw new InvalidArgumentError("Write it as NAME=VALUE.");
    return { ...earlier, [item.slice(0, split).trim()]: parseValue(item.slice(split + 1).trim()) };
  });
}

/** An editing command gives a `prefix`, since its operation may have arguments of the same names. */
export function inputOptions(prefix = ""): Option[] {
  return [
    new Option(`--${prefix}inputs <file...>`, "Inputs: a .npz file, or NAME=FILE.npy. The others are generated."),
    pairsOption(`--${prefix}sizes <symbol=sizes...>`, "Sizes for symbolic dimensions, as in batch=4.", parseNumbers),
    pairsOption(`--${prefix}shapes <input=dims...>`, "Whole shapes, as in image=1x3x224x224.", parseNumbers),
    pairsOption(`--${prefix}ranges <input=least,greatest...>`, "Ranges of values, as in pixels=0,255.", parseRange),
  ];
}

export function comparisonOptions(prefix = ""): Option[] {
  return [
    new Option("--atol <number>", "The error that any element may have. (default: 1e-6)").argParser(parseNumber),
    new Option(
      "--rtol <number>",
      "The further error that a float may have, as a share of its size. (default: 1e-4)",
    ).argParser(parseNumber),
    new Option(
      "--min-snr <decibels>",
      "For a lossy edit: the least signal-to-noise ratio that passes. (default for float16: 30)",
    ).argParser(parseDecibels),
    new Option(
      "--min-agreement <share>",
      "For a classifier: how often the same class must come first, as in 0.95 or 95%.",
    ).argParser((text) => (text.endsWith("%") ? parseNumber(text.slice(0, -1)) / 100 : parseNumber(text))),
    pairsOption(
      `--${prefix}map <old=new...>`,
      "Pairs renamed values; for a transposed one, OLD=NEW[0,2,3,1].",
      parseTarget,
    ),
  ];
}

export function addInputFlags(command: Command): Command {
  for (const option of inputOptions()) command.addOption(option);
  return command.option("--seed <integer>", "The seed for generated inputs. (default: 0)", parseNumber);
}
