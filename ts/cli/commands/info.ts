import type { Command } from "commander";
import { printable } from "../../errors.js";
import type { InfoMarkdown } from "../../results/info.js";
import { declareAs } from "../declared.js";
import { printJson, printResult, showProgress } from "../output.js";
import { withModel } from "../reading.js";

export function register(program: Command): void {
  const command = program.command("info").argument("<model>", "The model to read.");
  const args = declareAs(command, "info");
  command.option("--json", "Print JSON in place of Markdown.").action((path: string, { json }: { json?: boolean }) =>
    withModel(path, async (model) => {
      const options = { onProgress: showProgress };
      if (json) return printJson(await model.query("info", args(), options));
      const { text } = await model.query<InfoMarkdown>("infoMarkdown", args(), options);
      printResult(`# ${printable(path).replace(/[<[`*]/g, "\\$&")}\n\n${text}`);
    }),
  );
}
