import type { EditableModel as Model } from "../editable.js";
import { OnnxsmithError } from "../errors.js";
import type { CallOptions, TensorData } from "../types.js";
import { Engine } from "./engine/engine.js";
import { checkInputOptions, symbolsOf, toFeeds } from "./inputs/given.js";
import type { InputOptions, InputValue } from "./inputs/options.js";
import { TrialSearch } from "./inputs/trials.js";
import { resultNamed, Runner } from "./runner.js";
import type { Results } from "./runner.js";
import { hasNaN } from "./tensors.js";

export interface RunOptions extends InputOptions, CallOptions {
  /** The values to return: outputs, or any inner ones. The default is the model's outputs. */
  outputs?: readonly string[];
  /** False switches off ONNX Runtime's own graph optimizations. */
  optimize?: boolean;
  /** Receives the inputs of the run, the generated ones too. */
  onInputs?: (inputs: Record<string, TensorData>) => void;
}

function toRecord(results: Results, names: string[]): Record<string, TensorData> {
  const entries = names.flatMap((name) => {
    const value = resultNamed(results, name);
    return Array.isArray(value)
      ? value.map((item, index) => [`${name}[${index}]`, item] as const)
      : [[name, value] as const];
  });
  return Object.fromEntries(entries);
}

export function runModel(
  model: Model,
  inputs: Record<string, InputValue>,
  options: RunOptions,
): Promise<Record<string, TensorData>> {
  return Engine.use(options, async (engine) => {
    const runner = await Runner.of(model, engine);
    const { ports } = runner;
    const values = [...new Set(options.outputs ?? ports.outputs.map((output) => output.name))];
    if (values.length === 0) throw new OnnxsmithError("BAD_ARGUMENT", "There are no outputs to compute: name a value.");
    checkInputOptions(ports.inputs, symbolsOf(ports.inputs), options);
    const { feeds, result } = await new TrialSearch({
      inputs: ports.inputs,
      given: toFeeds([...ports.inputs, ...ports.overridable], inputs),
      options,
      run: (feeds) => runner.run(feeds, { values, optimize: options.optimize ?? true }),
      isUseful: (results) => ![...results.values()].some(hasNaN),
    }).next();
    options.onInputs?.(Object.fromEntries(feeds));
    return toRecord(result, values);
  });
}
