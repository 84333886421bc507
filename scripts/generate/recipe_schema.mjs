/** @typedef {import("onnxsmith").OperationDeclaration} Operation */

const text = { type: "string" };
const integer = { anyOf: [{ type: "integer" }, { type: "string", pattern: "^-?[0-9]+$" }] };
const refer = (/** @type {string} */ name) => ({ $ref: `#/$defs/${name}` });
// The core also takes one item for a list, and text as people type it for a list or a map.
const listOf = (/** @type {object} */ items) => ({ anyOf: [{ type: "array", items }, items, text] });
const mapOf = (/** @type {object} */ values) => ({
  anyOf: [{ type: "object", additionalProperties: values }, listOf(text)],
});
const record = (/** @type {object} */ properties, /** @type {string[]} */ required = []) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

const definitions = {
  dim: { anyOf: [{ type: "integer" }, text, { type: "null" }] },
  scope: {
    anyOf: [text, record({ node: refer("node"), attribute: text, index: integer, scope: refer("scope") }, ["node"])],
  },
  node: {
    anyOf: [
      text,
      record({ name: text, scope: refer("scope") }, ["name"]),
      record({ output: text, scope: refer("scope") }, ["output"]),
      record({ opType: text, namePattern: text, expect: integer, scope: refer("scope") }),
    ],
  },
  file: { anyOf: [text, record({ name: text, sha256: { type: "string", pattern: "^[0-9a-fA-F]{64}$" } }, ["name"])] },
};

/** @param {import("onnxsmith").ParameterDeclaration} parameter */
function schemaOf({ kind, choices, help, default: fallback }) {
  const schemas = {
    boolean: { type: "boolean" },
    integer,
    number: { anyOf: [{ type: "number" }, text] },
    string: text,
    choice: { enum: choices },
    choices: listOf({ enum: choices }),
    integers: listOf(integer),
    strings: listOf(text),
    stringMap: mapOf(text),
    elementType: text,
    dim: refer("dim"),
    dims: listOf(refer("dim")),
    dimMap: mapOf(refer("dim")),
    dimsMap: mapOf(listOf(refer("dim"))),
    value: text,
    values: listOf(text),
    node: refer("node"),
    nodes: listOf(refer("node")),
    scope: refer("scope"),
    elements: {},
    file: refer("file"),
    model: refer("file"),
    models: listOf(refer("file")),
    json: {},
    anything: {},
  };
  return { description: help, default: fallback, ...schemas[kind] };
}

/** @param {Operation} operation */
function stepSchema({ name, help, parameters }) {
  const properties = Object.fromEntries(parameters.map((parameter) => [parameter.name, schemaOf(parameter)]));
  const needed = parameters.filter((parameter) => parameter.required);
  const required = needed.filter(({ alias }) => alias === undefined).map((parameter) => parameter.name);
  const underEitherName = needed
    .filter(({ alias }) => alias !== undefined)
    .map((parameter) => ({ oneOf: [{ required: [parameter.name] }, { required: [parameter.alias] }] }));
  return {
    if: { properties: { op: { const: name } } },
    then: {
      description: help,
      ...record({ op: true, ...properties }, required),
      ...(underEitherName.length > 0 && { allOf: underEitherName }),
    },
  };
}

/** @param {readonly Operation[]} operations */
export function recipeSchema(operations) {
  const edits = operations.filter(({ kind }) => kind === "edit");
  const step = {
    type: "object",
    required: ["op"],
    properties: { op: { enum: edits.map(({ name }) => name) } },
    allOf: edits.map(stepSchema),
  };
  return {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    title: "onnxsmith recipe",
    ...record({ $schema: text, version: { const: 1 }, steps: { type: "array", items: step } }, ["version", "steps"]),
    $defs: definitions,
  };
}
