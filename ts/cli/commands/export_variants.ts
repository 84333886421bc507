import { join } from "node:path";
import { type Command, Option } from "commander";
import { OnnxsmithError, printable, quoted } from "../../errors.js";
import { exportVariants, type Model, type Variant, type VariantName, variantNames } from "../../index.js";
import { isSameFile, statOf } from "../../platform/node/files.js";
import { writeTogether } from "../../platform/node/writing.js";
import type { BatchedSaveOptions } from "../../platform/platform.js";
import type { SavedFile } from "../../types.js";
import { printJson, printMessage, printResult, printWarnings, showProgress } from "../output.js";
import { withModel } from "../reading.js";
import { type SampleFlags, sampleOptions, sampleOptionsFrom } from "../running/sample_flags.js";
import { interruptibly, reportWritten, type SaveFlags, saveOptionsOf } from "../saving.js";

interface VariantFlags extends SampleFlags, Pick<SaveFlags, "json" | "force" | "maxDataSize"> {
  variants?: string[];
  name?: string;
  measure: boolean;
  int8Products?: boolean;
}

const MOST_DATA_FILES = 100;

type Exported = Omit<Variant, "model"> & { files: SavedFile[] };

/** transformers.js takes one file, or data files under the names that spread data has. */
async function saveForLoading(model: Model, path: string, options: BatchedSaveOptions): Promise<SavedFile[]> {
  if (options.maxDataSize !== undefined) return model.save(path, options);
  return model.save(path, { ...options, form: "single" }).catch((error: unknown) => {
    if (!(error instanceof OnnxsmithError) || error.code !== "LIMIT") throw error;
    return model.save(path, { ...options, maxDataSize: "2GB" });
  });
}

function errorText({ dtype, outputs }: Exported): string {
  if (!outputs?.[0]) return dtype === "fp32" ? "exact" : "not measured";
  const { name, signalToNoise, topAgreement } = outputs[0];
  const ratio = signalToNoise === null ? "exact" : `${signalToNoise.toFixed(1)} dB`;
  const agreement = topAgreement === undefined ? "" : `, same top choice in ${Math.round(100 * topAgreement)}%`;
  return `${printable(name)}: ${ratio}${agreement}`;
}

function tableOf(exported: Exported[]): string {
  const width = Math.max(...exported.map(({ fileName }) => fileName.length));
  const rowOf = (variant: Exported): string => {
    const megabytes = (variant.files.reduce((sum, { size }) => sum + size, 0) / 1e6).toFixed(1);
    return `${variant.dtype.padEnd(6)} ${variant.fileName.padEnd(width)} ${megabytes.padStart(8)} MB  ${errorText(variant)}`;
  };
  return exported.map(rowOf).join("\n");
}

function adviseOnDataFiles(exported: Exported[]): void {
  const counts = exported.flatMap(({ fileName, files }) => (files.length > 1 ? [[fileName, files.length - 1]] : []));
  if (counts.length === 0) return;
  const setting = JSON.stringify({ use_external_data_format: Object.fromEntries(counts) as object });
  printMessage(`So that transformers.js finds the data files, give config.json "transformers.js_config": ${setting}`);
  const crowded = exported.find(({ files }) => files.length - 1 > MOST_DATA_FILES);
  if (crowded)
    printWarnings([
      `${quoted(crowded.fileName)} has over ${MOST_DATA_FILES} data files, which transformers.js refuses. Raise maxDataSize.`,
    ]);
}

async function exportAll(model: Model, input: string, folder: string, flags: VariantFlags): Promise<void> {
  const variants = flags.variants?.flatMap((word) => word.split(",")) as VariantName[] | undefined;
  const { name, measure, int8Products } = flags;
  const options = { ...sampleOptionsFrom(flags), variants, name, measure, int8Products };
  const exported: Exported[] = [];
  await interruptibly((signal) =>
    writeTogether(async (batch) => {
      for await (const variant of exportVariants(model, { ...options, signal, onProgress: showProgress })) {
        const { model: made, ...facts } = variant;
        const path = join(folder, facts.fileName);
        if (facts.dtype !== "fp32" && isSameFile(statOf(path), statOf(input)))
          throw new OnnxsmithError("BAD_ARGUMENT", `${quoted(path)} is the input. Give another folder or --name.`);
        printWarnings(facts.warnings.map((warning) => `${facts.dtype}: ${warning}`));
        exported.push({
          ...facts,
          files: await saveForLoading(made, path, { ...saveOptionsOf(flags), signal, batch }),
        });
      }
    }),
  );
  reportWritten(exported.flatMap(({ files }) => files));
  adviseOnDataFiles(exported);
  if (flags.measure && !flags.samples)
    printMessage("The errors are those on generated inputs. Give --samples for real ones.");
  if (flags.json) printJson({ variants: exported });
  else printResult(tableOf(exported));
}

export function register(program: Command): void {
  const command = program
    .command("export-variants")
    .helpGroup("Model:")
    .summary("Writes the precisions that transformers.js loads.")
    .description(
      "Writes the precisions that transformers.js loads, under its names, and prints each one's size and the " +
        "signal-to-noise ratio of its first output. All are written or none.",
    )
    .argument("<in>", "The float32 model.")
    .argument("<folder>", "Where to write them: the folder onnx of a model's repository.")
    .option("--variants <dtype...>", `Any of ${variantNames.join(", ")}. (default: fp32 fp16 q8 q4 q4f16)`)
    .option("--name <stem>", "The stem of the files' names. (default: that of the input)")
    .addOption(new Option("--no-measure", "Do not run the variants to find their errors."))
    .option("--int8-products", "Let the 4-bit variants round activations to 8 bits, which is faster on a CPU.")
    .option("--max-data-size <size>", "Put the weights in data files of at most this size, such as 160MB.")
    .option("--force", "Save a variant even if it has errors that the input had not.")
    .option("--json", "Report as JSON, with every output's error.");
  for (const option of sampleOptions()) command.addOption(option);
  command.action((input: string, folder: string, flags: VariantFlags) =>
    withModel(input, (model) => exportAll(model, input, folder, flags)),
  );
}
