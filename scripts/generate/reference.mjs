// docs/operations.md, from the registry.
/** @typedef {import("onnxsmith").OperationDeclaration} Operation */

/** @type {Record<string, string>} */
const forms = {
  boolean: "true or false",
  integers: "list of integers",
  string: "text",
  strings: "list of texts",
  stringMap: "map to text",
  elementType: "element type",
  dim: "size or symbol",
  dims: "shape",
  dimMap: "map to size or symbol",
  dimsMap: "map to shape",
  value: "value name",
  values: "value names",
  elements: "tensor values",
  json: "JSON",
  anything: "any",
};

const introduction = `# Operations

<!-- Generated from the registry by scripts/generate/reference.mjs. Edit the declarations in src/. -->

An edit \`fooBar\` is the recipe step \`{"op": "fooBar"}\`, the method \`model.fooBar({...})\`, the command
\`onnxsmith foo-bar IN OUT\` and an entry in the page's palette. A query is a method, and most are the command
\`onnxsmith foo-bar MODEL\`. An argument \`myFlag\` is \`--my-flag\`; \`--help\` shows where a command differs.
[Recipes and arguments](recipes.md) has the forms that nodes, scopes, shapes and values take.
`;

const prose = (/** @type {string} */ text) => text.replace(/(`[^`]*`)|[<*_]/g, (match, code) => code ?? `\\${match}`);

/** @param {import("onnxsmith").ParameterDeclaration} parameter */
function rowOf({ name, alias, aliasOf, kind, help, required, choices, default: fallback }) {
  if (aliasOf !== undefined) return "";
  const form = choices ? `${kind === "choices" ? "any" : "one"} of ${choices.join(", ")}` : (forms[kind] ?? kind);
  const given = required ? "required" : fallback === undefined ? "" : `\`${JSON.stringify(fallback)}\``;
  return `| \`${name}\`${alias === undefined ? "" : ` or \`${alias}\``} | ${form} | ${given} | ${prose(help).replaceAll("|", "\\|")} |\n`;
}

/** @param {Operation} operation */
function sectionOf({ name, kind, help, details, parameters }) {
  const table = `\n| Argument | Form | Default | Meaning |\n|---|---|---|---|\n${parameters.map(rowOf).join("")}`;
  return `\n### ${name}${kind === "edit" ? "" : ` (${kind})`}\n\n${prose(`${help} ${details}`.trim())}\n${parameters.length > 0 ? table : ""}`;
}

/** @param {readonly Operation[]} operations */
export function referencePage(operations) {
  const published = operations.filter(({ internal }) => !internal);
  const groups = [...new Set(published.map(({ group }) => group))].sort();
  const sections = groups.map(
    (group) =>
      `\n## ${group}\n${published
        .filter((item) => item.group === group)
        .map(sectionOf)
        .join("")}`,
  );
  return introduction + sections.join("");
}
