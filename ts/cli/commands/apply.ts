import { dirname } from "node:path";
import type { Command } from "commander";
import { editingCommand, finishEditingCommand } from "../editing.js";
import { showProgress } from "../output.js";
import { readTextFile } from "../reading.js";

export function register(program: Command): void {
  const command = editingCommand(program, "apply")
    .helpGroup("Model:")
    .summary("Applies a recipe: all of its steps or none.")
    .description("Applies a recipe: all of its steps or none. Files that it names are found beside it.")
    .requiredOption("--recipe <file>", 'JSON such as {"version": 1, "steps": [{"op": "clean"}]}.');
  finishEditingCommand(command, (model) => {
    const { recipe } = command.opts<{ recipe: string }>();
    return model.apply(readTextFile(recipe), { folder: dirname(recipe), onProgress: showProgress });
  });
}
