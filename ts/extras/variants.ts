// The precisions that transformers.js loads, under its names for them.
import { OnnxsmithError, quoted } from "../errors.js";
import type { Model } from "../model.js";
import type { RuntimeInterface } from "../results/runtime.js";
import type { ValueComparison } from "../results/verify.js";
import { naming } from "../runtime/messages.js";
import type { SampleOptions } from "../runtime/samples/options.js";
import { cacheSizes, findDecoder } from "../runtime/verify/decoder.js";
import type { CallOptions, EditReport } from "../types.js";
import { verify, type VerifyOptions } from "./runtime.js";

/** What transformers.js calls `dtype`. */
export type VariantName = "fp32" | "fp16" | "q8" | "int8" | "uint8" | "q4" | "q4f16";

export interface VariantOptions extends CallOptions, Omit<SampleOptions, "onWarning"> {
  /** Default: fp32, fp16, q8, q4 and q4f16. */
  variants?: readonly VariantName[] | undefined;
  /** The stem of the files' names. Default: that of the model's file. */
  name?: string | undefined;
  /** False runs no comparison with the original, so that nothing is known of the error. */
  measure?: boolean | undefined;
  /** As in `quantize`, for the 4-bit variants. */
  int8Products?: boolean | undefined;
}

export interface Variant {
  dtype: VariantName;
  /** Such as "model_q4.onnx". */
  fileName: string;
  /** It is open until the next variant is asked for. */
  model: Model;
  /** How each output compares with the original's, on the samples or else on generated inputs. */
  outputs?: ValueComparison[];
  warnings: string[];
}

type Sampling = Omit<SampleOptions, "onWarning">;

interface Making {
  suffix: string;
  /** The variant that it starts from. */
  from: VariantName;
  edit?: (model: Model, sampling: Sampling, options: CallOptions, int8Products: boolean) => Promise<EditReport>;
}

const halve: Making["edit"] = (model, sampling, options) => model.convertToFloat16(sampling, options);
const dynamic =
  (unsignedWeights: boolean): Making["edit"] =>
  (model, sampling, options) =>
    model.quantize({ ...sampling, mode: "dynamic", unsignedWeights }, options);

const makings: Record<VariantName, Making> = {
  fp32: { suffix: "", from: "fp32" },
  fp16: { suffix: "_fp16", from: "fp32", edit: halve },
  int8: { suffix: "_int8", from: "fp32", edit: dynamic(false) },
  // Unsigned weights are safe on every processor, and q8 is what transformers.js loads on any CPU by default.
  q8: { suffix: "_quantized", from: "fp32", edit: dynamic(true) },
  uint8: { suffix: "_uint8", from: "q8" },
  q4: {
    suffix: "_q4",
    from: "fp32",
    edit: (model, sampling, options, int8Products) =>
      model.quantize({ ...sampling, mode: "weights", int8Products }, options),
  },
  q4f16: { suffix: "_q4f16", from: "q4", edit: halve },
};

export const variantNames = Object.keys(makings) as readonly VariantName[];
/** Fewer are masks or the like. */
const LEAST_WEIGHT_BYTES = 1024;
const usualVariants: readonly VariantName[] = ["fp32", "fp16", "q8", "q4", "q4f16"];

/** A cache of noise makes a decoder's error look far worse than it is in use. */
async function emptyCacheSizes(model: Model, { signal }: CallOptions): Promise<Record<string, number>> {
  const { inputs, outputs } = await model.query<RuntimeInterface>("runtimeInterface", {}, { signal });
  return typeof findDecoder(inputs, outputs) === "object" ? cacheSizes(inputs, 0) : {};
}

/** Any error passes, since it is only to be reported. NaNs and other shapes do not. */
async function compare(original: Model, variant: Variant, options: VerifyOptions): Promise<ValueComparison[]> {
  const report = await verify(original, variant.model, { ...options, minSnr: -1000, minAgreement: 0, optimize: true });
  if (report.ok) return report.outputs;
  const cause = `The variant ${variant.dtype} ${report.verdict === "different" ? "is broken" : "could not be measured"}`;
  const way = "Give real inputs as samples, leave that variant out, or turn measuring off.";
  throw new OnnxsmithError("CHANGES_RESULT", `${cause}: ${report.reason} ${way}`);
}

/** Each file's name states its precision, and a model that is narrow already would make that untrue. */
async function requireFloat32(model: Model, options: CallOptions): Promise<void> {
  const { parameterTotals } = await model.info({}, options);
  const bytesOf = (type: RegExp) =>
    parameterTotals.reduce((sum, { dtype, bytes }) => sum + (type.test(dtype) ? bytes : 0), 0);
  const [halved, quantized] = [bytesOf(/^b?float16$/), bytesOf(/^u?int[248]$/)];
  if (Math.max(halved, quantized) <= bytesOf(/^float32$/) + LEAST_WEIGHT_BYTES) return;
  const state = halved > quantized ? "in 16 bits" : "quantized";
  throw new OnnxsmithError(
    "UNSUPPORTED",
    `Most weights are ${state} already. The variants start from the float32 export.`,
  );
}

/**
 * Makes the variants one after another; `model` stays as it is. Tied weights are stored once in each. Inputs and outputs
 * stay float32. Samples lower the error of every variant, and it is then measured on them.
 */
export async function* exportVariants(model: Model, options: VariantOptions = {}): AsyncGenerator<Variant> {
  const {
    variants = usualVariants,
    name,
    measure = true,
    int8Products = false,
    signal,
    onProgress,
    ...sampling
  } = options;
  const unknown = variants.find((dtype) => !variantNames.includes(dtype));
  if (unknown !== undefined)
    throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(unknown)} is not one of ${variantNames.join(", ")}.`);
  const stem = name ?? model.name.replace(/\.(onnx|json|onnxtxt)$/i, "");
  if (/[/\\]|^$/.test(stem)) throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(stem)} is not a plain file name.`);
  const call = { signal, onProgress };
  await requireFloat32(model, call);
  const sizes = measure && sampling.samples === undefined ? await emptyCacheSizes(model, call) : {};
  const made = new Map<VariantName, Variant>();

  async function make(dtype: VariantName): Promise<Variant> {
    const known = made.get(dtype);
    if (known) return known;
    const { suffix, from, edit } = makings[dtype];
    const start = dtype === "fp32" ? model : (await make(from)).model;
    const variant: Variant = { dtype, fileName: `${stem}${suffix}.onnx`, model: await start.copy(call), warnings: [] };
    made.set(dtype, variant);
    const report =
      dtype === "fp32"
        ? await variant.model.dedupeInitializers({ transposed: true }, call)
        : await naming(dtype, async () => edit?.(variant.model, sampling, call, int8Products));
    variant.warnings.push(...(report?.warnings ?? []));
    return variant;
  }

  try {
    for (const dtype of variantNames.filter((item) => variants.includes(item))) {
      const variant = await make(dtype);
      const isMeasured = measure && dtype !== "fp32";
      yield isMeasured
        ? { ...variant, outputs: await compare(model, variant, { ...sampling, ...call, sizes }) }
        : variant;
    }
  } finally {
    for (const variant of made.values()) variant.model.close();
  }
}
