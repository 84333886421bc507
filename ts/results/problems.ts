/** Something wrong with a model, or worth knowing before it is deployed. */
export interface Problem {
  /** A runtime refuses a model with an error, or cannot be trusted with it. A model with warnings still runs. */
  severity: "error" | "warning";
  /** Stable, such as "UNSORTED_NODES". docs/inspecting.md lists them. */
  code: string;
  message: string;
  /** The node at fault, as operations name it. */
  node?: string | { output?: string; [key: string]: unknown };
  nodeId?: number;
  /** The name of the value at fault. */
  value?: string;
  /** The id of the graph that holds the node or value. */
  graphId?: number;
  /** The recipe step that repairs it. */
  repair?: { op: string; [argument: string]: unknown };
}

export interface CheckResult {
  /** Whether there is no error; with `strict`, no warning either. */
  ok: boolean;
  errorCount: number;
  warningCount: number;
  /** Errors first. */
  problems: Problem[];
}
