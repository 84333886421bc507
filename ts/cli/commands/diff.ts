import type { Command } from "commander";
import { diff } from "../../index.js";
import { printJson, printMessage, printResult, showProgress } from "../output.js";
import { withModel } from "../reading.js";

interface DiffFlags {
  ignoreNames?: boolean;
  json?: boolean;
}

async function diffFiles(first: string, second: string, { ignoreNames, json }: DiffFlags): Promise<void> {
  const { text, ...result } = await withModel(first, (a) =>
    withModel(second, (b) => diff(a, b, { ignoreNames, onProgress: showProgress })),
  );
  if (json) printJson(result);
  else printResult(text);
  if (result.equal) return;
  printMessage("The models differ.");
  process.exitCode = 1;
}

export function register(program: Command): void {
  program
    .command("diff")
    .helpGroup("Inspecting:")
    .summary("Lists what differs between two models, in structure and weights.")
    .description(
      "Lists what differs between two models: nodes, attributes, interface, metadata and weights. " +
        "Nodes are paired by structure where their names differ. The status is 1 if anything differs.",
    )
    .argument("<a>", "The first model.")
    .argument("<b>", "The second model.")
    .option("--ignore-names", "Let nodes, weights and inner values differ in name.")
    .option("--json", "Report as JSON.")
    .action(diffFiles);
}
