import type { Command } from "commander";
import { addTrialFlag } from "../composing.js";
import { declareAs } from "../declared.js";
import { editingCommand, finishEditingCommand } from "../editing.js";
import { showProgress } from "../output.js";

export function register(program: Command): void {
  const command = editingCommand(program, "extract");
  const readArguments = declareAs(command, "extract");
  finishEditingCommand(addTrialFlag(command), async (model) => {
    const { trialRun } = command.opts<{ trialRun: boolean }>();
    return [await model.extract({ ...readArguments(), trialRun }, { onProgress: showProgress })];
  });
}
