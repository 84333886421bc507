// Finds where float16 first overflows in the edited model.
import { quoted } from "../../errors.js";
import { Ranges } from "../measure.js";
import type { Range } from "../measure.js";
import type { Feeds } from "../tensors.js";
import type { Experiment } from "./experiment.js";

export interface Overflow {
  name: string;
  text: string;
}

const GREATEST_FLOAT16 = 65504;

/** NaN if it holds one, and negative if it is empty. */
const peakOf = ({ least, greatest }: Range): number => Math.max(-least, greatest);
const isSpoilt = (range: Range): boolean => !(peakOf(range) < Infinity);

function describe(name: string, edited: Range, original: Range | undefined): Overflow {
  const peak = original && peakOf(original);
  if (peak !== undefined && peak > GREATEST_FLOAT16 && peak < Infinity) {
    const figures = `it reaches ${Number(peak.toPrecision(4))} in the original, and float16 ends at ${GREATEST_FLOAT16}`;
    return { name, text: `${quoted(name)} is the first value to overflow: ${figures}.` };
  }
  const what = Number.isNaN(edited.least) ? "become NaN" : "overflow";
  return { name, text: `${quoted(name)} is the first float16 value to ${what}.` };
}

export async function findOverflow(experiment: Experiment, feeds: Feeds): Promise<Overflow | undefined> {
  const ranges = { original: new Ranges(), edited: new Ranges() };
  await experiment.runBoth(
    feeds,
    { original: [], edited: [] },
    { original: ranges.original.probe, edited: ranges.edited.probe },
  );
  // A mask may hold infinities on purpose. The original then has them too, if perhaps under another name.
  const meant = [...ranges.original.byName.values()].some((range) => isSpoilt(range) && range.dtype !== "float16");
  for (const [name, range] of ranges.edited.byName) {
    if (range.dtype !== "float16" || !isSpoilt(range)) continue;
    const original = ranges.original.byName.get(name);
    const isMeant = original ? isSpoilt(original) && original.dtype !== "float16" : meant;
    if (!isMeant) return describe(name, range, original);
  }
  return undefined;
}
