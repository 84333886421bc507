// Running and verifying. The code is loaded on first use, so that a program which only edits pays nothing for it.
import { loadScript } from "../core/modules.js";
import type { Model } from "../model.js";
import type { Profile } from "../results/profile.js";
import type { RuntimeInterface, ValueRanges } from "../results/runtime.js";
import type { VerifyReport } from "../results/verify.js";
import type { MeasureOptions } from "../runtime/measure.js";
import type { ProfileOptions } from "../runtime/profile.js";
import type { SampleOptions } from "../runtime/samples/options.js";
import type { VerifyOptions } from "../runtime/verify/options.js";
import type { TensorData } from "../types.js";

export type { InputOptions, InputValue } from "../runtime/inputs/options.js";
export type { Float16Options, MeasureOptions } from "../runtime/measure.js";
export type { ImageOptions, Sample, SampleOptions } from "../runtime/samples/options.js";
export type { OutputQuality } from "../runtime/quantize/quality.js";
export type { QuantizeOptions, QuantizeReport } from "../runtime/quantize/quantize.js";
export type { RunOptions } from "../runtime/run.js";
export type { ProfileOptions, VerifyOptions };

/**
 * Runs both models on the same inputs and compares their outputs. A list of models, such as the parts of a split, runs
 * as a chain. A difference, or a model that cannot run, is in the report: test its `ok`.
 */
export async function verify(
  original: Model | readonly Model[],
  edited: Model | readonly Model[],
  options: VerifyOptions = {},
): Promise<VerifyReport> {
  return (await loadScript("verify", import("../runtime/verify.js"))).verifyModels(
    [original].flat(),
    [edited].flat(),
    options,
  );
}

/** Each sample as inputs for `model.run`. The next is read only when it is asked for. */
export async function* readSamples(
  model: Model,
  options: MeasureOptions & Required<Pick<SampleOptions, "samples">>,
): AsyncGenerator<{ name: string; inputs: Record<string, TensorData> }> {
  const { SampleSet } = await loadScript("sample_set", import("../runtime/samples/sample_set.js"));
  const ports = await model.query<RuntimeInterface>("runtimeInterface", {}, { signal: options.signal });
  for await (const { name, feeds } of SampleSet.withInputs(ports, options).read())
    yield { name, inputs: Object.fromEntries(feeds) };
}

/**
 * The range of every float32 and float16 value that the model computes, in subgraphs and functions too, over the samples
 * or else over generated inputs.
 */
export async function measureRanges(model: Model, options: MeasureOptions = {}): Promise<ValueRanges> {
  return (await loadScript("measure", import("../runtime/measure.js"))).measureRanges(model, options);
}

/** Runs the model several times, and gives the time that each operator and each node takes. */
export async function profile(model: Model, options: ProfileOptions = {}): Promise<Profile> {
  return (await loadScript("profile", import("../runtime/profile.js"))).profileModel(model, options);
}

/** The arrays of a NumPy .npz file, compressed or not, by name. */
export async function readNpz(bytes: Uint8Array): Promise<Record<string, TensorData>> {
  return (await loadScript("npz", import("../runtime/npz.js"))).readNpz(bytes);
}

/** The bytes of a NumPy .npz file. */
export async function writeNpz(tensors: Record<string, TensorData>): Promise<Uint8Array<ArrayBuffer>> {
  return (await loadScript("npz", import("../runtime/npz.js"))).writeNpz(tensors);
}
