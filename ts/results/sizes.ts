/** One way to read a number that may have come from the old size. */
export interface SizeChoice {
  /** What to give as the answer: `follow`, `keep`, `interpolate`, or `follow-2` and so on for further readings. */
  answer: string;
  /** What the number would become, such as `32`, `H*W` or `[1,4,12,2]`. */
  becomes: string;
  /** The reading in words, such as "the width of the input". */
  meaning: string;
  /** The model would no longer compute what it was trained to, as when a learned table is interpolated. */
  changesResults: boolean;
}

export interface SizeQuestion {
  /** The key for `sizeAnswers`. It is made from the names in the model, so it holds in a recipe. */
  id: string;
  /** `id` is the node's in `model.view`; it is null for a node within a function that had to be inlined. */
  node: { id: number | null; name: string; opType: string };
  /** The number or list as the model has it. */
  number: string;
  /** The question as a sentence. */
  text: string;
  /** The likeliest reading comes first. */
  choices: SizeChoice[];
}

/**
 * The `details` of a NEEDS_ANSWER error from `setDim` or `setShapes`. Call again with `sizeAnswers`, a map from each
 * question's `id` to a choice's `answer`. An answer may bring up further questions.
 */
export interface SizeQuestions {
  questions: SizeQuestion[];
}
