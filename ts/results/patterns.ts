export interface ReplacePatternResult {
  /** The places that were replaced, each with the names of its results and the number of nodes that matched. */
  matches: { outputs: string[]; nodeCount: number }[];
  /** Up to 100 places where most of the pattern matched, the nearest first. */
  nearMisses: { output: string; reason: string }[];
}
