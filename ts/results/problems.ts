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
  /** A recipe step that repairs it and keeps what the model computes. */
  repair?: RepairStep;
  /** What that step changes all the same, such as the list of inputs. */
  caution?: string;
  /** What only the user can supply. */
  needs?: string;
  /** Steps that each settle what was meant. The results depend on which is taken. */
  choices?: { label: string; step: RepairStep }[];
}

export interface RepairStep {
  op: string;
  [argument: string]: unknown;
}

export interface RepairResult {
  /** The problems that are left, errors first. */
  remaining: Problem[];
  /** What was done and what is left, for a terminal. */
  text: string;
}

export interface CheckResult {
  /** Whether there is no error; with `strict`, no warning either. */
  ok: boolean;
  errorCount: number;
  warningCount: number;
  /** Errors first. */
  problems: Problem[];
  /** Present with `target`, `allowOps` or `allow`. */
  target?: TargetFit;
}

/** How much of a model a target runs. */
export interface TargetFit {
  /** These three are absent for a list of operators alone. */
  title?: string;
  /** Where its facts come from. */
  source?: string;
  /** Whether they were compared with the runtime itself. */
  tried?: boolean;
  /** The nodes that will not run, in every scope. */
  unsupportedCount: number;
  /** The fewest pieces of the main graph that the target can each run in one go. */
  partitions: number;
  causes: {
    /** That of its entry in `problems`. */
    code: string;
    reason: string;
    /** Empty if the cause is the model's opset, IR version or interface. */
    nodeIds: number[];
    /** A recipe step that may remove it. After `allowOps`, give `lower` that file too. */
    fix?: RepairStep;
  }[];
  /** A few sentences for people. */
  summary: string;
}
