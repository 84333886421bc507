// What a value of the edited model must meet.
import type { RuntimeInterface } from "../../results/runtime.js";
import type { ValueComparison } from "../../results/verify.js";
import { percent } from "../messages.js";
import type { Tally, Tolerances } from "./metrics.js";
import { decibels, DEFAULT_ATOL, signalToNoiseOf } from "./metrics.js";
import type { Both } from "./pairing.js";

export interface Limits extends Tolerances {
  /** For a lossy edit: the least signal-to-noise ratio that passes, in decibels. */
  minSnr?: number;
  /** The least share, from 0 to 1, of a classifier's rows in which the same class must come first. */
  minAgreement?: number;
}

export interface Criteria extends Limits {
  /** The user set these, so nothing else may excuse a difference. */
  chosen: boolean;
  /** Each element must be within its tolerance. */
  elementwise: boolean;
}

/** Float16 keeps about 70 dB, and a deep network loses 20 to 35 of them. */
const FLOAT16_SNR = 30;
/** Two float16 models share their rounded weights, so they must agree better. */
const SNR_BETWEEN_FLOAT16 = 40;
/** A ratio overlooks a few wrong elements, and small ones beside huge ones. Rounding stays far below these shares. */
const [MOST_PEAK_ERROR, MOST_TYPICAL_ERROR] = [0.1, 0.2];
/** Rounding may turn a label where two scores are almost equal. */
const LABEL_AGREEMENT = 0.99;

export function criteriaFor(limits: Limits, float16: Both<RuntimeInterface["float16"]>): Criteria {
  const { exact, atol, rtol, minSnr, minAgreement } = limits;
  const tolerated = exact === true || atol !== undefined || rtol !== undefined;
  const given = { exact, atol, rtol, minAgreement };
  if (tolerated || minSnr !== undefined) return { ...given, minSnr, chosen: true, elementwise: tolerated };
  const chosen = minAgreement !== undefined;
  if (float16.original !== float16.edited) return { ...given, minSnr: FLOAT16_SNR, chosen, elementwise: false };
  if (float16.edited === "computed") return { ...given, minSnr: SNR_BETWEEN_FLOAT16, chosen, elementwise: false };
  return { ...given, chosen, elementwise: true };
}

/** By how much its elements are off as a rule, each against its own size, if that is more than a ratio should hide. */
export function grossTypicalError({ relativeNoise, relativeCount }: Tally): number | undefined {
  const error = Math.sqrt(relativeNoise / relativeCount);
  return error > MOST_TYPICAL_ERROR ? error : undefined;
}

function beyondRounding(tally: Tally): string | undefined {
  const typical = grossTypicalError(tally);
  if (typical !== undefined) return `its elements are typically off by ${percent(typical)}`;
  const isSpike = tally.maxAbsoluteError > DEFAULT_ATOL + MOST_PEAK_ERROR * (tally.maxMagnitude ?? 0);
  return isSpike ? `an error passes ${percent(MOST_PEAK_ERROR)} of the largest element` : undefined;
}

function shortfallOf(tally: Tally, { minSnr, minAgreement, chosen, elementwise }: Criteria): string | undefined {
  const [agreement, labelAgreement] = [tally.agreeing / tally.ranked, 1 - tally.mismatches / tally.elements];
  if (minAgreement !== undefined && agreement < minAgreement)
    return `the top class agrees in ${percent(agreement)}, under ${percent(minAgreement)}`;
  if (tally.labels) {
    const least = minAgreement ?? (elementwise ? 0 : LABEL_AGREEMENT);
    return labelAgreement < least
      ? `${percent(labelAgreement)} of the labels agree, under ${percent(least)}`
      : undefined;
  }
  if (minSnr === undefined) return undefined;
  if (!chosen && tally.clearFlips > 0) return "another class comes first, though the original was clear";
  if (!chosen && tally.mismatches === 0) return undefined;
  const ratio = signalToNoiseOf(tally);
  if (ratio < minSnr) return `${decibels(ratio)} is under ${minSnr} dB`;
  return chosen ? undefined : beyondRounding(tally);
}

export function judge(tally: Tally, criteria: Criteria): Pick<ValueComparison, "ok" | "shortfall"> {
  if (tally.problem !== undefined) return { ok: false };
  const shortfall = shortfallOf(tally, criteria);
  if (shortfall !== undefined) return { ok: false, shortfall };
  const { exact, atol, rtol, minAgreement, elementwise } = criteria;
  const onlyAgreement = minAgreement !== undefined && !exact && atol === undefined && rtol === undefined;
  const isExempt = !elementwise || (onlyAgreement && (tally.labels || tally.ranked > 0));
  return { ok: isExempt || tally.mismatches === 0 };
}

/** The figures of `tally` with the verdict on `judged`, which may leave out trials that are excused. */
export function toRow(
  names: Pick<ValueComparison, "name" | "editedName" | "opType">,
  tally: Tally,
  criteria: Criteria,
  judged = tally,
): ValueComparison {
  const { problem, elements, mismatches, maxMagnitude, maxAbsoluteError, maxRelativeError, cosineSimilarity } = tally;
  const ratio = signalToNoiseOf(tally);
  return {
    ...names,
    ...judge(judged, criteria),
    ...(problem !== undefined && { problem }),
    ...{ elements, mismatches, maxMagnitude, maxAbsoluteError, maxRelativeError, cosineSimilarity },
    signalToNoise: Number.isFinite(ratio) ? ratio : null,
    ...(tally.ranked > 0 && { topAgreement: tally.agreeing / tally.ranked }),
  };
}
