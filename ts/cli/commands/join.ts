import type { Command } from "commander";
import { addConnectFlag, deriveFlags } from "../composing.js";
import { editingCommand, finishEditingCommand } from "../editing.js";
import { showProgress } from "../output.js";

export function register(program: Command): void {
  const command = editingCommand(program, "join");
  const readArguments = deriveFlags(command, ["connect"]);
  finishEditingCommand(addConnectFlag(command), (model) => {
    const step = { ...readArguments(), connect: command.opts<{ connect?: string[] }>().connect, op: "join" };
    return model.apply({ version: 1, steps: [step] }, { onProgress: showProgress });
  });
}
