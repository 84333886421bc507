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
  maxDataSize?: string;
  force?: boolean;
  /** Only `convert` has it. */
  indent?: number;
}

export function addSaveFlags(command: Command): Command {
  command.optionsGroup("Saving:");
  // An edit that has a `force` of its own is always saved with it.
  if (!command.options.some(({ long }) => long === "--force"))
    command.option("--force", "Save even if the result has errors that the input had not.");
  return command
    .option("--dry-run", "Report what would change, and write nothing.")
    .option("--json", "Report as JSON.")
    .addOption(
      new Option("--single-file", "Put the weights in the model file.").conflicts([
        "externalData",
        "keepData",
        "dataFile",
        "maxDataSize",
      ]),
    )
    .option("--external-data", "Put large weights in a data file beside the model.")
    .option("--data-file <name>", "The same, under this name.")
    .option("--max-data-size <size>", "The same, in files of at most this size, such as 160MB.")
    .addOption(
      new Option("--keep-data", "Write only the graph, and refer to the existing data file.").conflicts([
        "externalData",
        "dataFile",
        "maxDataSize",
      ]),
    );
}

export function saveOptionsOf(flags: SaveFlags): SaveOptions {
  const form = flags.singleFile ? "single" : flags.keepData ? "keep" : flags.externalData ? "external" : undefined;
  const onWarning = (warning: string): void => printWarnings([warning]);
  const { dataFile, maxDataSize, force, indent } = flags;
  return { form, dataFile, maxDataSize, force, indent, onWarning, onProgress: showProgress };
}

/** What a save would refuse the model for, ahead of slow work or in place of the save. */
export async function requireSavable(model: Model, flags: SaveFlags): Promise<void> {
  await model.checkEdits({ force: flags.force, maxDataSize: flags.maxDataSize, onProgress: showProgress });
}

let writers = 0;

export function isWriting(): boolean {
  return writers > 0;
}

/** Ctrl-C, a kill or a closed terminal aborts the signal, so that `write` can remove what it had written. */
export async function interruptibly<Result>(write: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  // A second Ctrl-C ends the process at once. A hang-up comes twice by itself: from the terminal and from the shell.
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt).on("SIGHUP", interrupt);
  writers++;
  try {
    return await write(interruption.signal);
  } finally {
    writers--;
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt).off("SIGHUP", interrupt);
  }
}

export function reportWritten(files: readonly SavedFile[]): void {
  for (const { path, size } of files) printMessage(`Wrote output file ${quoted(path)} of size ${size}`);
}

/** Writes nothing on a dry run. */
export async function saveModel(model: Model, path: string, flags: SaveFlags): Promise<SavedFile[]> {
  if (flags.dryRun) {
    await requireSavable(model, flags);
    printMessage(`Dry run: ${quoted(path)} was not written`);
    return [];
  }
  const files = await interruptibly((signal) => model.save(path, { ...saveOptionsOf(flags), signal }));
  reportWritten(files);
  return files;
}
