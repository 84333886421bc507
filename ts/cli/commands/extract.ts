import type { Command } from "commander";
import { addTrialFlag, deriveFlags } from "../composing.js";
import { editingCommand, finishEditingCommand } from "../editing.js";
import { showProgress } from "../output.js";

export function register(program: Command): void {
  const command = editingCommand(program, "extract");
  const readArguments = deriveFlags(command);
  finishEditingCommand(addTrialFlag(command), async (model) => {
    const { trialRun } = command.opts<{ trialRun: boolean }>();
    return [await model.extract({ ...readArguments(), trialRun }, { onProgress: showProgress })];
  });
}
