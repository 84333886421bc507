// The flags that the commands extract, split, merge and join share.
import type { Command } from "commander";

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
