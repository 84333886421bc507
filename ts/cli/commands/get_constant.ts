import type { Command } from "commander";
import { escapeTerminalControls } from "../../core/json.js";
import { OnnxsmithError, quoted } from "../../errors.js";
import { operations } from "../../index.js";
import { writeAtomically } from "../../platform/node/writing.js";
import { addParameters, argumentsOf } from "../flags.js";
import { printMessage } from "../output.js";
import { withModel } from "../reading.js";

function formatOf(path: string): "npy" | "json" {
  if (/\.npy$/i.test(path)) return "npy";
  if (/\.json$/i.test(path)) return "json";
  throw new OnnxsmithError("BAD_ARGUMENT", `The name ${quoted(path)} must end in .npy or .json.`);
}

/** The core writes whole characters, so each piece decodes alone. */
function printPiece(bytes: Uint8Array): void {
  process.stdout.write(escapeTerminalControls(new TextDecoder().decode(bytes)));
}

export function register(program: Command): void {
  const { parameters, details } = operations.find(({ name }) => name === "getConstant")!;
  const summary = "Prints the values of an initializer or a Constant node as JSON, or saves them for NumPy.";
  const command = program
    .command("get-constant")
    .helpGroup("Constants:")
    .summary(summary)
    .description(`${summary} ${details}`)
    .argument("<model>", "The model to read.");
  addParameters(command, parameters);
  command.option("--out <file>", "Write a .npy or .json file.").option("--json", "Print JSON, as without it.");
  command.action((path: string) =>
    withModel(path, async (model) => {
      const { out } = command.opts<{ out?: string }>();
      const args = { ...argumentsOf(command, parameters), format: out === undefined ? "json" : formatOf(out) };
      const stream = async (write: (bytes: Uint8Array) => void): Promise<void> => {
        await model.query("exportConstant", args, { write });
      };
      if (out === undefined) return stream(printPiece);
      await writeAtomically(out, stream);
      printMessage(`Wrote ${quoted(out)}.`);
    }),
  );
}
