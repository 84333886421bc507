// Exit status: 0 done; 1 refused, failed or different; 2 wrong usage.
import { Command, CommanderError } from "commander";
import { messageOf, OnnxsmithError } from "../errors.js";
import { commands, version } from "../generated/commands.js";
import { rememberInputs } from "../platform/node/inputs.js";
import { addDerivedCommands } from "./derived.js";
import { clearProgress, nameFlagsOf, printMessage } from "./output.js";
import { refuseDroppedValues } from "./repeats.js";
import { isWriting } from "./saving.js";
import { optimizeOnlyHotCode } from "./tiering.js";

/** Spellings that commander cannot declare: sed4onnx's two-letter flag and OnnxSharp's help. */
function withStandardFlags(args: string[]): string[] {
  return args.map((word, index) =>
    word === "-cs" && args[0] === "const" ? "--constant_string" : word === "-?" && index < 2 ? "--help" : word,
  );
}

const program = new Command("onnxsmith")
  .description("Inspect, edit, split, merge, simplify and verify ONNX models.")
  .version(version)
  // Otherwise the program would take the --version of convert-opset.
  .enablePositionalOptions()
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .showHelpAfterError("Add --help to see the usage.")
  .addHelpText("after", "\nFor a command's arguments and flags: onnxsmith COMMAND --help")
  .exitOverride();
for (const register of commands) register(program);
addDerivedCommands(program, process.argv[2]);
program.hook("preSubcommand", (_, command) => refuseDroppedValues(command, process.argv));
program.hook("preAction", (_, command) => nameFlagsOf(command));
rememberInputs();
optimizeOnlyHotCode();

// `onnxsmith info model.onnx | head` closes the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") printMessage(`Error: Cannot write the result: ${error.message}`);
  if (error.code !== "EPIPE") process.exitCode = 1;
  if (!isWriting()) process.exit();
});
// There is nowhere to say that messages cannot be written, and the work must not stop half-way for it.
process.stderr.on("error", () => undefined);

try {
  await program.parseAsync(withStandardFlags(process.argv.slice(2)), { from: "user" });
  clearProgress();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    printMessage(`Error: ${messageOf(error)}`);
    if (process.env.ONNXSMITH_DEBUG) console.error(error instanceof OnnxsmithError ? (error.cause ?? error) : error);
    process.exitCode = 1;
  }
}
