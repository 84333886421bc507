import type { Command } from "commander";
import { declareAs } from "../declared.js";
import { editingCommand, finishEditingCommand } from "../editing.js";
import { showProgress } from "../output.js";
import { sampleOptions, sampleOptionsFrom } from "../running/sample_flags.js";

export function register(program: Command): void {
  const command = editingCommand(program, "convert-to-float16");
  const readArguments = declareAs(command, "convertToFloat16");
  command.optionsGroup("Measuring, and verifying too:");
  for (const option of sampleOptions()) command.addOption(option);
  finishEditingCommand(command, async (model) => [
    await model.convertToFloat16(
      { ...readArguments(), ...sampleOptionsFrom(command.opts()) },
      { onProgress: showProgress },
    ),
  ]);
}
