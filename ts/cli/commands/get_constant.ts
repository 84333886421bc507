import type { Command } from "commander";
import { escapeTerminalControls } from "../../core/json.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import { declareAs } from "../declared.js";
import { printPiece } from "../output.js";
import { withModel } from "../reading.js";
import { streamToFile } from "../streaming.js";

function formatOf(path: string): "npy" | "json" {
  if (/\.npy$/i.test(path)) return "npy";
  if (/\.json$/i.test(path)) return "json";
  throw new OnnxsmithError("BAD_ARGUMENT", `The name ${quoted(path)} must end in .npy or .json.`);
}

/** The core writes whole characters, so each piece decodes alone. */
function printJsonPiece(bytes: Uint8Array): void {
  printPiece(escapeTerminalControls(new TextDecoder().decode(bytes)));
}

export function register(program: Command): void {
  const command = program.command("get-constant").argument("<model>", "The model to read.");
  const args = declareAs(command, "getConstant");
  command
    .option("--out <file>", "Write a .npy or .json file, in place of printing JSON.")
    .option("--json", "Print JSON, as without it.")
    .action((path: string) =>
      withModel(path, async (model) => {
        const { out } = command.opts<{ out?: string }>();
        if (out === undefined)
          await model.query("exportConstant", { ...args(), format: "json" }, { write: printJsonPiece });
        else await streamToFile(model, "exportConstant", { ...args(), format: formatOf(out) }, out);
      }),
    );
}
