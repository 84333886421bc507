import { type Command, Option } from "commander";
import { OnnxsmithError } from "../../errors.js";
import { declareAs } from "../declared.js";
import { editingCommand, finishEditingCommand } from "../editing.js";
import { showProgress } from "../output.js";
import { parseDecibels } from "../running/flags.js";
import { sampleOptions, sampleOptionsFrom } from "../running/sample_flags.js";
import { writeFiles } from "../streaming.js";

interface QuantizeFlags {
  minSnr?: number;
  saveStatistics?: string;
  dryRun?: boolean;
}

export function register(program: Command): void {
  const command = editingCommand(program, "quantize");
  const readArguments = declareAs(command, "quantize");
  command.optionsGroup("Measuring, and verifying too:");
  for (const option of sampleOptions()) command.addOption(option);
  const quality = "The signal-to-noise ratio to keep. The layers that hurt most get more bits until it holds.";
  command
    .addOption(new Option("--min-snr <decibels>", quality).argParser(parseDecibels))
    .option("--save-statistics <file>", "Keep what was measured, for --statistics or a recipe.");
  finishEditingCommand(command, async (model) => {
    const { minSnr, saveStatistics, dryRun } = command.opts<QuantizeFlags>();
    const { statistics, ...report } = await model.quantize(
      { ...readArguments(), ...sampleOptionsFrom(command.opts()), minSnr },
      { onProgress: showProgress },
    );
    if (saveStatistics === undefined || dryRun) return [report];
    if (!statistics)
      throw new OnnxsmithError("BAD_ARGUMENT", "Nothing was measured, so there are no statistics to save.");
    await writeFiles([{ path: saveStatistics, bytes: new Uint8Array(await statistics.arrayBuffer()) }]);
    return [report];
  });
}
