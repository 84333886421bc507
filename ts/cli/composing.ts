// What the commands extract, split, merge and join share.
import type { Command } from "commander";
import { operations } from "../index.js";
import type { OperationDeclaration } from "../types.js";
import { addParameters, argumentsOf } from "./flags.js";

/**
 * Gives `command` the help and the flags of the operation of its name, but for those in `own`, which it declares itself.
 * Returns a function that reads the arguments once they are parsed.
 */
export function deriveFlags(command: Command, own: string[] = []): () => Record<string, unknown> {
  const { help, details, group, parameters } = operations.find(
    ({ name }) => name === command.name(),
  ) as OperationDeclaration;
  const derived = parameters.filter(({ name }) => !own.includes(name));
  addParameters(command, derived);
  command.summary(help).description(`${help} ${details}`.trim()).helpGroup(`${group}:`);
  return () => argumentsOf(command, derived);
}

export function addTrialFlag(command: Command): Command {
  return command.option(
    "--no-trial-run",
    "Refuse a cut of unknown type or rank, and do not run the model to find them.",
  );
}

export function addConnectFlag(command: Command): Command {
  return command.option(
    "--connect <output=input>",
    "Feed an output to a later model's input; repeat it for more. Without it, those of the same name are connected.",
    (pair: string, earlier: string[] = []) => [...earlier, pair],
  );
}
