export interface LowerResult {
  /** How often each rule served for an operator. `error` is the most that an approximation is off by, and else 0. */
  rewrites: { opType: string; rule: string; count: number; error: number }[];
  /** With `partial`: the nodes that the target still does not run, by operator. */
  left: { opType: string; count: number; reason: string }[];
}
