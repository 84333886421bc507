export interface BeforeAndAfter {
  before: number;
  after: number;
}

/** Counts cover every scope, functions too. */
export interface SimplifyResult {
  /** Sorted by operator; one of another domain is written `domain.Name`. */
  operators: (BeforeAndAfter & { opType: string })[];
  nodes: BeforeAndAfter;
  initializers: BeforeAndAfter;
  tensorBytes: BeforeAndAfter;
  /** The passes that ran, with the number of changes that each made. */
  passes: { name: string; rewrites: number }[];
  /** The counts as a table. */
  text: string;
}
