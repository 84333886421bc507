import type { Command } from "commander";
import { addConnectFlag } from "../composing.js";
import { declareAs } from "../declared.js";
import { editingCommand, finishEditingCommand } from "../editing.js";
import { showProgress } from "../output.js";

export function register(program: Command): void {
  const command = editingCommand(program, "join");
  const readArguments = declareAs(command, "join", ["connect"]);
  finishEditingCommand(addConnectFlag(command), (model) => {
    const step = { ...readArguments(), connect: command.opts<{ connect?: string[] }>().connect, op: "join" };
    return model.apply({ version: 1, steps: [step] }, { onProgress: showProgress });
  });
}
