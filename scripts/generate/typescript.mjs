// Writes ts/generated/ from the registry of operations and from the files in ts/results, ts/extras and ts/cli/commands.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root, stop, writeIfChanged } from "../lib/shell.mjs";

/** @typedef {import("onnxsmith").OperationDeclaration} Operation */
/** @typedef {import("onnxsmith").ParameterDeclaration} Parameter */

/** @type {Record<string, string>} */
const typesOfKinds = {
  boolean: "boolean",
  integer: "number | bigint",
  number: "number",
  string: "string",
  integers: "readonly (number | bigint)[]",
  strings: "readonly string[]",
  stringMap: "Readonly<Record<string, string>>",
  elementType: "ElementType",
  dim: "Dim",
  dims: "readonly Dim[] | string",
  dimMap: "Readonly<Record<string, Dim>>",
  dimsMap: "Readonly<Record<string, readonly Dim[] | string>>",
  value: "string",
  values: "readonly string[] | string",
  node: "NodeReference",
  nodes: "readonly NodeReference[] | NodeReference",
  scope: "ScopeReference",
  elements: "Elements",
  file: "FileArgument",
  model: "ModelArgument",
  models: "readonly ModelArgument[]",
};

const capitalized = (/** @type {string} */ name) => name[0]?.toUpperCase() + name.slice(1);
const comment = (/** @type {string} */ text) => `/** ${text.trim().replaceAll("*/", "*\\/")} */`;

/** @param {string} folder */
function modulesIn(folder) {
  return readdirSync(join(root, "ts", folder))
    .filter((file) => file.endsWith(".ts"))
    .sort()
    .map((file) => `${folder}/${file.slice(0, -3)}`);
}

/**
 * Lists each alias as a parameter of its own, so that programs which look for a name find it.
 * @param {Operation} operation
 * @returns {Operation}
 */
function withAliases(operation) {
  const parameters = operation.parameters.flatMap((parameter) => {
    const { name, alias, kind, choices, type } = parameter;
    if (alias === undefined) return [parameter];
    const help = `The same as ${name}.`;
    return [parameter, { name: alias, aliasOf: name, kind, help, required: false, choices, type }];
  });
  return { ...operation, parameters };
}

/** @param {Parameter} parameter */
function fieldOf({ name, kind, help, required, alias, choices, type, default: fallback }) {
  const choice = choices?.map((item) => JSON.stringify(item)).join(" | ") ?? "string";
  const ofKind = kind === "choice" ? choice : kind === "choices" ? `readonly (${choice})[]` : typesOfKinds[kind];
  const fieldType = type ?? ofKind ?? "unknown";
  const note = fallback === undefined ? help : `${help} Default: ${JSON.stringify(fallback)}.`;
  return `  ${comment(note)}\n  ${name}${required && alias === undefined ? `: ${fieldType}` : `?: ${fieldType} | undefined`};\n`;
}

/** @param {Operation} operation */
function methodOf({ name, kind, help, details, result, parameters }) {
  const args = `args: ${capitalized(name)}Arguments${parameters.some(({ required }) => required) ? "" : " = {}"}`;
  const queryType = result || "Record<string, unknown>";
  const [type, body] =
    kind === "edit"
      ? [result ? `EditReport & ${result}` : "EditReport", `this.#edit("${name}", args, options)`]
      : kind === "query"
        ? [queryType, `this.query("${name}", args, options)`]
        : ["Made[]", `this.produce("${name}", args, options).then(({ models }) => models)`];
  return `  ${comment(`${help} ${details}`)}\n  ${name}(${args}, options?: OperationOptions): Promise<${type}> {\n    return ${body};\n  }\n`;
}

/**
 * Imports whichever exported types of ts/types.ts and ts/results/ the code mentions.
 * @param {string} code
 */
function withImports(code) {
  const words = new Set(code.replace(/\/\*\*.*?\*\/|"[^"\n]*"/gs, "").match(/\w+/g));
  const imports = ["types", ...modulesIn("results")].map((module) => {
    const text = readFileSync(join(root, "ts", `${module}.ts`), "utf8");
    const names = [...text.matchAll(/^export (?:interface|type) (\w+)/gm)].map((match) => match[1] ?? "");
    const used = names.filter((name) => words.has(name) && !code.includes(`export interface ${name} `));
    return used.length > 0 ? `import type { ${used.join(", ")} } from "../${module}.js";\n` : "";
  });
  return imports.join("") + code;
}

/** @param {Operation[]} operations */
function methodsFile(operations) {
  const methods = operations.filter(({ kind }) => kind !== "utility");
  return withImports(`import type * as Arguments from "./arguments.js";

/** \`Made\` is the class of the models that a producer gives. */
export abstract class OperationMethods<Made> {
  abstract apply(recipe: Recipe, options?: OperationOptions): Promise<EditReport[]>;
  abstract query<Result>(name: string, args: object, options?: OperationOptions): Promise<Result>;
  abstract produce<Result>(name: string, args: object, options?: OperationOptions): Promise<Products<Result, Made>>;

  async #edit<Report>(op: string, args: object, options?: OperationOptions): Promise<Report> {
    return (await this.apply({ version: 1, steps: [{ ...args, op }] }, options))[0] as Report;
  }

${methods.map((operation) => methodOf(operation).replace("(args: ", "(args: Arguments.")).join("\n")}}
`);
}

/** @param {Operation[]} declared */
export function generateTypeScript(declared) {
  const operations = declared.map(withAliases);
  const names = operations.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) stop(`Two operations are named ${repeated}.`);
  const published = operations.filter(({ internal }) => !internal);
  const commands = modulesIn("cli/commands");
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const files = {
    operations: withImports(
      `export const operations: readonly OperationDeclaration[] = ${JSON.stringify(operations, null, 2)};\n`,
    ),
    arguments: withImports(
      published
        .map(
          ({ name, parameters }) =>
            `export interface ${capitalized(name)}Arguments {\n${parameters.map(fieldOf).join("")}}\n`,
        )
        .join("\n"),
    ),
    methods: methodsFile(published),
    exports: [
      'export type * from "./arguments.js";',
      ...modulesIn("results").map((module) => `export type * from "../${module}.js";`),
      ...modulesIn("extras").map((module) => `export * from "../${module}.js";`),
    ].join("\n"),
    commands: [
      ...commands.map((module, index) => `import { register as register${index} } from "../${module}.js";`),
      `export const commands = [${commands.map((_, index) => `register${index}`).join(", ")}];`,
      `export const version = ${JSON.stringify(version)};`,
    ].join("\n"),
  };
  for (const [name, code] of Object.entries(files)) {
    writeIfChanged(
      join(root, "ts/generated", `${name}.ts`),
      `// Generated by scripts/generate/typescript.mjs.\n${code}\n`,
    );
  }
}
