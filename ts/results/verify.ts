/** How one value of the edited model compares with the original's, at its worst over the trials. */
export interface ValueComparison {
  /** Its name in the original. */
  name: string;
  /** Its name in the edited model, which differs if it was renamed or is a dequantized twin. */
  editedName: string;
  /** The operator that makes it in the original. Only in `layers`. */
  opType?: string;
  ok: boolean;
  /** What fails it whatever the tolerances: NaNs, infinities, another shape, other strings. */
  problem?: string;
  /** Which limit it misses, where that is not the tolerance of each element. */
  shortfall?: string;
  /** Only in `layers`: the edited model's value of this name is what the original calls so. It is no difference. */
  movedFrom?: string;
  /** The elements compared, and those of them that are outside the tolerances. */
  elements: number;
  mismatches: number;
  /** The original's largest finite magnitude, to set the errors against. Null if there are no numbers. */
  maxMagnitude: number | null;
  maxAbsoluteError: number;
  maxRelativeError: number;
  /** Null if there are no numbers, or one side has only zeros. */
  cosineSimilarity: number | null;
  /** In decibels. Null if there is no noise or no signal. Trials of under 16 elements are taken together. */
  signalToNoise: number | null;
  /** For scores of classes: the share of rows in which the same class comes first. */
  topAgreement?: number;
}

export interface VerifyTrial {
  /** The sample that gave the inputs. */
  sample?: string;
  /** The shape of each input. */
  shapes: Record<string, number[]>;
  /** Where a batch was compared with single runs: how many of those. */
  singleRuns?: number;
}

/** Greedy decoding, for the item of the batch that parts first. Both models always go on from the original's token. */
export interface GeneratedTokens {
  original: number[];
  edited: number[];
  /** The place of the first token in which they differ, from 0; null if none does. */
  partAt: number | null;
}

export interface VerifyReport {
  /** True only if values were compared and all agreed. */
  ok: boolean;
  verdict: "same" | "different" | "unverified";
  /** Why it is not ok. */
  reason?: string;
  /** The first value of the original, in running order, that differs; null if none is known to. */
  firstDifference: string | null;
  /** That value's name in the edited model. */
  firstDifferenceInEdited: string | null;
  /** The edited model's first float16 value that becomes infinite or NaN. It is sought only if the verdict is not "same". */
  firstOverflow: string | null;
  /** The least signal-to-noise ratio that passed or would have, if the outputs were judged by that. */
  minSnr?: number;
  outputs: ValueComparison[];
  /** For a decoder with a cache. */
  tokens?: GeneratedTokens;
  /** Every inner value that both models have, in running order. Only on request. */
  layers?: ValueComparison[];
  /** The runs that were compared. After a difference no more are made, unless a ratio is judged. */
  trials: VerifyTrial[];
  /** Whether the figures come from runs with the runtime's own optimizations. */
  optimized: boolean;
  /** What was assumed, and what was not covered. */
  notes: string[];
}
