import type { Command } from "commander";
import { quoted } from "../../errors.js";
import { editingCommand, finishEditingCommand } from "../editing.js";
import { printMessage, showProgress } from "../output.js";

interface SetdimFlags {
  index: string;
  dim: string;
  force?: boolean;
  allowMixing?: boolean;
  sizeConstants?: string;
  sizeAnswers?: string[];
}

export function register(program: Command): void {
  const command = editingCommand(program, "setdim")
    .helpGroup("Shapes:")
    .description("Changes the batch size or another axis: set-dim under OnnxSharp's name and flags.")
    .option("-i, --index <axis>", "The axis of the inputs.", "0")
    .option("-d, --dim <dim>", "A size or a symbol.", "N")
    .option("--size-constants <follow|keep>", "Whether numbers that match the old size follow the new one.")
    .option("--size-answers <id=answer...>", "Answers by the id of a question.")
    .option("--allow-mixing", "Change an axis of size 1 even if its entries then affect each other.")
    .option("--force", "Change only the declaration, and check nothing.");
  finishEditingCommand(command, async (model) => {
    const { index, dim, force, allowMixing, sizeConstants, sizeAnswers } = command.opts<SetdimFlags>();
    printMessage(`Setting dimension at ${index} to ${quoted(dim)}`);
    return model.apply(
      { version: 1, steps: [{ op: "setDim", axis: index, dim, force, allowMixing, sizeConstants, sizeAnswers }] },
      { onProgress: showProgress },
    );
  });
}
