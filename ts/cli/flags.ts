// From an operation's parameters to a command's flags, and back to arguments. The core parses the typed text.
import { Argument, type Command, Option } from "commander";
import { stringifyJson } from "../index.js";
import type { ParameterDeclaration, ParameterKind } from "../types.js";

const placeholders: Record<Exclude<ParameterKind, "boolean">, string> = {
  integer: "integer",
  number: "number",
  string: "text",
  choice: "choice",
  choices: "choice...",
  integers: "integers...",
  strings: "text...",
  stringMap: "key=value...",
  elementType: "type",
  dim: "size-or-symbol",
  dims: "dims...",
  dimMap: "name=dim...",
  dimsMap: "name=dims...",
  value: "value",
  values: "value...",
  node: "node",
  nodes: "node...",
  scope: "scope",
  elements: "values",
  file: "file",
  model: "model",
  models: "model...",
  json: "json",
  anything: "value",
};

export function kebabCase(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

function helpOf({ help, choices, default: fallback, aliasOf }: ParameterDeclaration): string {
  if (aliasOf !== undefined) return `The same as --${kebabCase(aliasOf)}.`;
  const notes = [
    choices && `one of: ${choices.join(", ")}`,
    fallback !== undefined && `default: ${stringifyJson(fallback)}`,
  ].filter(Boolean);
  return notes.length > 0 ? `${help} (${notes.join("; ")})` : help;
}

function optionFor(parameter: ParameterDeclaration & { kind: keyof typeof placeholders }): Option {
  const { name, kind, required, alias, aliasOf } = parameter;
  // The singular name of a list takes one item at a time, so the files may still follow it.
  if (aliasOf === `${name}s`) {
    return new Option(`--${kebabCase(name)} <${placeholders[kind].replace("...", "")}>`, helpOf(parameter)).argParser(
      (item: string, earlier: string[] = []) => [...earlier, item],
    );
  }
  const option = new Option(`--${kebabCase(name)} <${placeholders[kind]}>`, helpOf(parameter));
  return option.makeOptionMandatory(required && alias === undefined);
}

/** Call it after adding the command's files, since positional parameters follow them. */
export function addParameters(command: Command, parameters: readonly ParameterDeclaration[]): void {
  for (const parameter of parameters) {
    const flag = kebabCase(parameter.name);
    if (parameter.kind === "boolean") {
      const isOn = parameter.default === true;
      command.addOption(new Option(`--${flag}`, helpOf(parameter)));
      command.addOption(new Option(`--no-${flag}`, `The opposite of --${flag}.`).hideHelp(!isOn));
    } else if (parameter.positional) {
      const name = placeholders[parameter.kind].endsWith("...") ? `${flag}...` : flag;
      command.addArgument(new Argument(parameter.required ? `<${name}>` : `[${name}]`, helpOf(parameter)));
    } else {
      command.addOption(optionFor({ ...parameter, kind: parameter.kind }));
    }
  }
}

/** The operation's arguments, from a command that `addParameters` prepared and commander has parsed. */
export function argumentsOf(command: Command, parameters: readonly ParameterDeclaration[]): Record<string, unknown> {
  const args: Record<string, unknown> = {};
  for (const { name, kind, positional } of parameters) {
    const place = command.registeredArguments.findIndex((argument) => argument.name() === kebabCase(name));
    const given: unknown =
      positional && kind !== "boolean" ? command.processedArgs[place] : command.getOptionValue(name);
    if (given === undefined || (Array.isArray(given) && given.length === 0)) continue;
    // The shell splits an unquoted [1, 3] into words.
    const isOneText =
      Array.isArray(given) && (["dims", "dimsMap", "integers"].includes(kind) || /^\[.*\]$/s.test(given.join("")));
    args[name] = isOneText ? given.join(" ") : given;
  }
  for (const { name, alias, required } of parameters) {
    if (required && alias !== undefined && !(name in args) && !(alias in args))
      command.error(`error: required option '--${kebabCase(name)}' not specified`);
  }
  return args;
}
