import type { Command } from "commander";
import { declareAs } from "../declared.js";
import { printJson, printResult, showProgress } from "../output.js";
import { withModel } from "../reading.js";

export function register(program: Command): void {
  const command = program.command("check").argument("<model>", "The model to read.");
  const args = declareAs(command, "check");
  command.option("--json", "Print JSON.").action((path: string, { json }: { json?: boolean }) =>
    withModel(path, async (model) => {
      const query = json ? "check" : "checkText";
      const result = await model.query<{ ok: boolean; text: string }>(query, args(), { onProgress: showProgress });
      if (!result.ok) process.exitCode = 1;
      if (json) printJson(result);
      else printResult(result.text);
    }),
  );
}
