// For hand-written commands that take their help and flags from an operation.
import type { Command } from "commander";
import { operations } from "../index.js";
import { addParameters, argumentsOf } from "./flags.js";

/**
 * Call it after adding the command's files. Gives a function that reads the arguments once they are parsed.
 * The parameters in `own` are left to the command.
 */
export function declareAs(command: Command, name: string, own: readonly string[] = []): () => Record<string, unknown> {
  const operation = operations.find((candidate) => candidate.name === name);
  if (!operation) throw new Error(`No operation is named ${name}.`);
  const { help, details, group } = operation;
  const parameters = operation.parameters.filter((parameter) => !own.includes(parameter.aliasOf ?? parameter.name));
  addParameters(command.summary(help).description(`${help} ${details}`.trim()).helpGroup(`${group}:`), parameters);
  return () => argumentsOf(command, parameters);
}
