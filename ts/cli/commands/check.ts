import type { Command } from "commander";
import { stringifyJson } from "../../index.js";
import type { CheckResult, Problem } from "../../results/problems.js";
import { declareAs } from "../declared.js";
import { kebabCase } from "../flags.js";
import { printJson, printResult, showProgress } from "../output.js";
import { withModel } from "../reading.js";

/** A repair with arguments stays a recipe step, since names from a model are not safe to paste into a shell. */
function describeRepair(repair: NonNullable<Problem["repair"]>): string {
  return Object.keys(repair).length === 1
    ? `onnxsmith ${kebabCase(repair.op)} IN OUT`
    : `the recipe step ${stringifyJson(repair)}`;
}

function describeProblem({ severity, code, message, repair }: Problem): string {
  return `${severity} ${code}: ${message}${repair ? `\n  Repair: ${describeRepair(repair)}` : ""}`;
}

function summarize({ errorCount, warningCount }: CheckResult): string {
  const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
  if (errorCount + warningCount === 0) return "No problems found.";
  return `${counted(errorCount, "error")}, ${counted(warningCount, "warning")}.`;
}

export function register(program: Command): void {
  const command = program.command("check").argument("<model>", "The model to read.");
  const args = declareAs(command, "check");
  command.option("--json", "Print JSON.").action((path: string, { json }: { json?: boolean }) =>
    withModel(path, async (model) => {
      const result = await model.query<CheckResult>("check", args(), { onProgress: showProgress });
      if (!result.ok) process.exitCode = 1;
      if (json) return printJson(result);
      printResult([...result.problems.map(describeProblem), summarize(result)].join("\n"));
    }),
  );
}
