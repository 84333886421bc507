// A command for each edit and query that has no hand-written one.
import type { Command } from "commander";
import { operations } from "../index.js";
import type { OperationDeclaration } from "../types.js";
import { declareAs } from "./declared.js";
import { editingCommand, finishEditingCommand } from "./editing.js";
import { kebabCase } from "./flags.js";
import { printJson, printPiece, printResult, printWarnings, showProgress } from "./output.js";
import { withModel } from "./reading.js";

function addEdit(program: Command, operation: OperationDeclaration): void {
  const command = editingCommand(program, kebabCase(operation.name));
  const readArguments = declareAs(command, operation.name);
  finishEditingCommand(command, (model) => {
    const step = { ...readArguments(), op: operation.name };
    return model.apply({ version: 1, steps: [step] }, { onProgress: showProgress });
  });
}

function addQuery(program: Command, operation: OperationDeclaration): void {
  const command = program.command(kebabCase(operation.name)).argument("<model>", "The model to read.");
  const readArguments = declareAs(command, operation.name);
  command.option("--json", "Print JSON.").action((path: string) =>
    withModel(path, async (model) => {
      const options = { onProgress: showProgress, write: printPiece };
      const { result, warnings } = await model.produce<{ text?: unknown }>(operation.name, readArguments(), options);
      printWarnings(warnings);
      if (typeof result.text === "string" && !command.getOptionValue("json")) printResult(result.text);
      else printJson(result);
    }),
  );
}

/** Declaring every command takes a tenth of a short run. So if `firstWord` names one, the others are left out. */
export function addDerivedCommands(program: Command, firstWord = ""): void {
  const written = new Set(program.commands.map((command) => command.name()));
  if (written.has(firstWord)) return;
  const derived = operations.filter(
    ({ name, kind, internal }) => !internal && (kind === "edit" || kind === "query") && !written.has(kebabCase(name)),
  );
  const named = derived.filter(({ name }) => kebabCase(name) === firstWord);
  for (const operation of named.length > 0 ? named : derived) {
    if (operation.kind === "edit") addEdit(program, operation);
    else addQuery(program, operation);
  }
}
