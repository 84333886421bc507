import { OnnxsmithError } from "../../errors.js";
import type { CallOptions } from "../../types.js";
import type { InputOptions, InputValue } from "../inputs/options.js";
import type { SampleOptions } from "../samples/options.js";
import type { BatchRule } from "./common_inputs.js";
import type { Limits } from "./criteria.js";
import type { ValueMap } from "./pairing.js";

export interface VerifyOptions extends InputOptions, Omit<SampleOptions, "onWarning">, Limits, CallOptions {
  /** By name in the original. They go into every trial; those that neither these nor a sample give are generated. */
  inputs?: Record<string, InputValue>;
  /** How many sets of inputs to try, each with other values and sizes. The default is 3, or every sample. */
  trials?: number;
  /** For a decoder with a cache: how many tokens to generate, feeding each model its own cache. The default is 8. */
  tokens?: number;
  map?: ValueMap;
  /** Compare every inner value that both models have. */
  layers?: boolean;
  /**
   * Whether ONNX Runtime applies its own graph optimizations. By default it does, and if the models then differ they are
   * compared again without, since it fuses a whole model otherwise than its parts. A model that computes in float16
   * always runs without them.
   */
  optimize?: boolean;
  /**
   * Which model may run a batch that the other, whose size is fixed, runs one by one. The default is "either". With
   * "edited", fixing a model's batch size is not held to account for how the original treats other sizes.
   */
  batch?: BatchRule;
}

const DEFAULT_TRIALS = 3;

export function checkVerifyOptions({
  exact,
  atol,
  rtol,
  minSnr,
  minAgreement,
  tokens,
  trials,
  batch,
}: VerifyOptions): void {
  const refuse = (message: string) => new OnnxsmithError("BAD_ARGUMENT", message);
  for (const [name, tolerance] of Object.entries({ atol, rtol })) {
    if (tolerance === undefined) continue;
    if (!(Number.isFinite(tolerance) && tolerance >= 0)) throw refuse(`${name} must be a number of 0 or more.`);
    if (exact) throw refuse(`An exact comparison takes no ${name}.`);
  }
  if (minSnr !== undefined && !Number.isFinite(minSnr)) throw refuse("minSnr must be a number of decibels.");
  if (minAgreement !== undefined && !(minAgreement >= 0 && minAgreement <= 1))
    throw refuse("minAgreement is a share from 0 to 1, such as 0.95.");
  if (exact && (minSnr ?? minAgreement) !== undefined)
    throw refuse("An exact comparison takes no minSnr or minAgreement.");
  if (trials !== undefined && !(Number.isSafeInteger(trials) && trials > 0)) throw refuse("trials must be 1 or more.");
  if (tokens !== undefined && !(Number.isSafeInteger(tokens) && tokens >= 0)) throw refuse("tokens must be 0 or more.");
  if (batch !== undefined && !["either", "edited", "never"].includes(batch))
    throw refuse("batch must be either, edited or never.");
}

/** Every size that the user lists gets a trial. */
export function trialCount({ trials, sizes = {} }: VerifyOptions): number {
  return Math.max(trials ?? DEFAULT_TRIALS, ...Object.values(sizes).map((list) => [list].flat().length));
}
