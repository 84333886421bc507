// Where a run's time goes, from ONNX Runtime's own record of it.
import type { EditableModel } from "../editable.js";
import { OnnxsmithError } from "../errors.js";
import type { NodeTiming, OperatorTiming, Profile } from "../results/profile.js";
import type { RunnableCopy } from "../results/runtime.js";
import { Engine } from "./engine/engine.js";
import { checkInputOptions, symbolsOf, toFeeds } from "./inputs/given.js";
import { runTrials } from "./inputs/series.js";
import type { MeasureOptions } from "./measure.js";
import { Runner } from "./runner.js";
import type { Wanted } from "./runner.js";
import { SampleSet } from "./samples/sample_set.js";
import type { Feeds } from "./tensors.js";

export interface ProfileOptions extends MeasureOptions {
  /** How many runs to time. The default is 5. They take the first samples in turn. */
  runs?: number;
  /** False times the nodes as they are written, with none fused or folded away. */
  optimize?: boolean;
}

/** Times are in microseconds. An event is recorded when it ends. */
interface TraceEvent {
  cat: string;
  name: string;
  ts: number;
  dur: number;
  args: { op_name?: string };
}

interface Kernel {
  name: string;
  opType: string;
  microseconds: number;
  calls: number;
}

const DEFAULT_RUNS = 5;
const MOST_RUNS = 1000;
const KERNEL_SUFFIX = "_kernel_time";

/** Each kernel's own time over the runs after the first. */
function readTrace(trace: string): { kernels: Kernel[]; runs: number } {
  const events = JSON.parse(trace) as TraceEvent[];
  const ends = events.flatMap(({ name }, index) => (name === "model_run" ? [index] : []));
  // The runtime stops recording at a million events.
  if (ends.length < 2) throw new OnnxsmithError("LIMIT", "A run has too many steps for ONNX Runtime to record.");
  const kernels = new Map<string, Kernel>();
  const finished: TraceEvent[] = [];
  for (const event of events.slice(ends[0], ends.at(-1))) {
    if (event.cat !== "Node" || !event.name.endsWith(KERNEL_SUFFIX)) continue;
    const [name, opType = ""] = [event.name.slice(0, -KERNEL_SUFFIX.length), event.args.op_name];
    const kernel = kernels.get(name + opType) ?? { name, opType, microseconds: 0, calls: 0 };
    kernels.set(name + opType, kernel);
    let own = event.dur;
    while (finished.length > 0 && finished.at(-1)!.ts >= event.ts) own -= finished.pop()!.dur;
    finished.push(event);
    kernel.microseconds += Math.max(0, own);
    kernel.calls++;
  }
  return { kernels: [...kernels.values()], runs: ends.length - 1 };
}

const slowestFirst = <Row extends { milliseconds: number }>(rows: Row[]): Row[] =>
  rows.sort((left, right) => right.milliseconds - left.milliseconds);

function nodeTimings(
  kernels: Kernel[],
  runs: number,
  nodes: NonNullable<RunnableCopy["nodes"]>,
  ownIds: boolean,
): NodeTiming[] {
  const total = kernels.reduce((sum, kernel) => sum + kernel.microseconds, 0);
  return kernels.map(({ name, opType: kernel, microseconds, calls }) => {
    const node = nodes[Number([...name.matchAll(/@node(\d+)@/g)].at(-1)?.[1])];
    return {
      id: node && ownIds ? node.id : null,
      name: node?.name ?? name,
      output: node?.output ?? "",
      // A FusedConv is still the user's Conv, but a Gelu is not the Mul that it is named after.
      opType: node && kernel.endsWith(node.opType) ? node.opType : kernel,
      kernel,
      milliseconds: microseconds / runs / 1000,
      share: total > 0 ? microseconds / total : 0,
      calls: calls / runs,
    };
  });
}

function byOperator(nodes: NodeTiming[]): OperatorTiming[] {
  const operators = new Map<string, OperatorTiming>();
  for (const { opType, milliseconds, share } of nodes) {
    const sum = operators.get(opType) ?? { milliseconds: 0, share: 0, nodes: 0 };
    operators.set(opType, {
      opType,
      milliseconds: sum.milliseconds + milliseconds,
      share: sum.share + share,
      nodes: sum.nodes + 1,
    });
  }
  return [...operators.values()];
}

/** The search for inputs that the model runs on must stay out of the record, so it has a session of its own. */
async function findInputs(
  runner: Runner,
  engine: Engine,
  wanted: Wanted,
  options: ProfileOptions,
  most: number,
): Promise<Feeds[]> {
  const { ports } = runner;
  checkInputOptions(ports.inputs, symbolsOf(ports.inputs), options);
  const given = toFeeds([...ports.inputs, ...ports.overridable], options.inputs ?? {});
  const trials = runTrials(engine, SampleSet.open(ports, given, options, most) ?? 1, {
    inputs: ports.inputs,
    given,
    options,
    run: (feeds) => runner.run(engine, feeds, wanted),
    isUseful: () => true,
  });
  const found: Feeds[] = [];
  for await (const { feeds } of trials) found.push(feeds);
  return found;
}

export async function profileModel(model: EditableModel, options: ProfileOptions): Promise<Profile> {
  const { runs: count = DEFAULT_RUNS, optimize = true } = options;
  if (!(Number.isInteger(count) && count > 0 && count <= MOST_RUNS))
    throw new OnnxsmithError("BAD_ARGUMENT", `runs must be a whole number from 1 to ${MOST_RUNS}.`);
  return Engine.use(options, async (engine) => {
    const runner = await Runner.of(model, engine.options, engine.lifetime);
    const wanted = { values: runner.ports.outputs.map(({ name }) => name), optimize };
    const inputs = await findInputs(runner, engine, wanted, options, count);
    const timed = Array.from({ length: count }, (_, run) => inputs[run % inputs.length]!);
    const { trace, nodes: tagged, ownIds } = await runner.profile(engine, [inputs[0]!, ...timed], wanted);
    for (const warning of [...engine.runtime.warnings, ...runner.notes]) options.onWarning?.(warning);
    const { kernels, runs } = readTrace(trace);
    const nodes = slowestFirst(nodeTimings(kernels, runs, tagged, ownIds));
    return {
      runtime: engine.runtime.native ? "native" : "wasm",
      optimized: optimize,
      runs,
      shapes: Object.fromEntries([...inputs[0]!].map(([name, { shape }]) => [name, shape])),
      milliseconds: nodes.reduce((sum, node) => sum + node.milliseconds, 0),
      operators: slowestFirst(byOperator(nodes)),
      nodes,
    };
  });
}
