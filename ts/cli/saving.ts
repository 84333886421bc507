// The flags and the step that all commands which write a model share.
import { type Command, Option } from "commander";
import { quoted } from "../errors.js";
import type { Model } from "../index.js";
import type { SavedFile, SaveOptions } from "../types.js";
import { printMessage, printWarnings, showProgress } from "./output.js";

export interface SaveFlags {
  dryRun?: boolean;
  json?: boolean;
  singleFile?: boolean;
  externalData?: boolean;
  keepData?: boolean;
  dataFile?: string;
  /** Only `convert` has it. */
  indent?: number;
}

export function addSaveFlags(command: Command): Command {
  return command
    .optionsGroup("Saving:")
    .option("--dry-run", "Report what would change, and write nothing.")
    .option("--json", "Report as JSON.")
    .addOption(
      new Option("--single-file", "Put the weights in the model file.").conflicts([
        "externalData",
        "keepData",
        "dataFile",
      ]),
    )
    .option("--external-data", "Put large weights in a data file beside the model.")
    .option("--data-file <name>", "The same, under this name.")
    .addOption(
      new Option("--keep-data", "Write only the graph, and refer to the existing data file.").conflicts([
        "externalData",
        "dataFile",
      ]),
    );
}

export function saveOptionsOf(flags: SaveFlags): SaveOptions {
  const form = flags.singleFile ? "single" : flags.keepData ? "keep" : flags.externalData ? "external" : undefined;
  const onWarning = (warning: string): void => printWarnings([warning]);
  return { form, dataFile: flags.dataFile, indent: flags.indent, onWarning, onProgress: showProgress };
}

/** Ctrl-C aborts the signal, so that `write` can remove what it had written. */
export async function interruptibly<Result>(write: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  try {
    return await write(interruption.signal);
  } finally {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}

export function reportWritten(files: readonly SavedFile[]): void {
  for (const { path, size } of files) printMessage(`Wrote output file ${quoted(path)} of size ${size}`);
}

/** Writes nothing on a dry run. */
export async function saveModel(model: Model, path: string, flags: SaveFlags): Promise<SavedFile[]> {
  if (flags.dryRun) {
    printMessage(`Dry run: ${quoted(path)} was not written`);
    return [];
  }
  const files = await interruptibly((signal) => model.save(path, { ...saveOptionsOf(flags), signal }));
  reportWritten(files);
  return files;
}
