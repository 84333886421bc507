export interface Timing {
  opType: string;
  /** In one run, on average. The time of If, Loop and Scan leaves out the nodes within them. */
  milliseconds: number;
  /** Of the time of all nodes, from 0 to 1. */
  share: number;
}

export interface OperatorTiming extends Timing {
  nodes: number;
}

/** What the runtime fused counts for one of its nodes. */
export interface NodeTiming extends Timing {
  /** As in the model's view. Null for a node that the runtime added, and for a lowered copy's. */
  id: number | null;
  name: string;
  /** Its first output, which tells nodes without a name apart. */
  output: string;
  /** The runtime's operator, such as FusedConv. */
  kernel: string;
  /** In one run, on average: more than 1 in a loop, and less in a branch. */
  calls: number;
}

export interface Profile {
  runtime: "wasm" | "native";
  optimized: boolean;
  /** The timed runs. One more comes before them, to warm up. */
  runs: number;
  /** The inputs of the first. */
  shapes: Record<string, number[]>;
  /** Of all nodes in one run. */
  milliseconds: number;
  /** Both the slowest first. */
  operators: OperatorTiming[];
  nodes: NodeTiming[];
}
