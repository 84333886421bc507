// Writes the C++ tables of src/io/text/field_tables.h from a .proto file, since protobuf-lite has no reflection.
// Usage: node scripts/field-tables.mjs IN.proto OUT.cpp
import { readFileSync, writeFileSync } from "node:fs";

const scalarTypes = new Map([
  ["int32", "kInt32"],
  ["int64", "kInt64"],
  ["uint64", "kUint64"],
  ["float", "kFloat"],
  ["double", "kDouble"],
  ["string", "kString"],
  ["bytes", "kBytes"],
]);

/** @typedef {{ words: string[], body: Statement[] }} Statement One that opens a block has a `body`. */
/** @typedef {{ kind: string, path: string[], body: Statement[], identifier: string }} Type */

/**
 * @param {string[]} tokens
 * @returns {Statement[]}
 */
function parseBlock(tokens) {
  const statements = [];
  let words = [];
  for (let token = tokens.shift(); token !== undefined && token !== "}"; token = tokens.shift()) {
    if (token !== ";" && token !== "{") {
      words.push(token);
      continue;
    }
    if (words.length > 0) statements.push({ words, body: token === "{" ? parseBlock(tokens) : [] });
    words = [];
  }
  return statements;
}

/**
 * Every message and enum, by its dotted name.
 * @param {Statement[]} statements
 * @param {string[]} scope
 * @param {Map<string, Type>} types
 */
function collectTypes(statements, scope = [], types = new Map()) {
  for (const { words, body } of statements) {
    const [kind, name = ""] = words;
    if (kind !== "message" && kind !== "enum") continue;
    const path = [...scope, name];
    types.set(path.join("."), { kind, path, body, identifier: `k${path.join("")}Table` });
    collectTypes(body, path, types);
  }
  return types;
}

/** @param {Type} message */
function fieldsOf(message) {
  return message.body.flatMap(({ words, body }, index) => {
    if (words[0] === "oneof") return body.map((member) => ["optional", ...member.words.slice(0, 4), String(index + 1)]);
    if (words[0] === "optional" || words[0] === "repeated") return [[...words.slice(0, 5), "0"]];
    if (["message", "enum", "reserved", "option"].includes(words[0] ?? "")) return [];
    throw new Error(`Cannot read "${words.join(" ")}" in ${message.path.join(".")}.`);
  });
}

/**
 * @param {string} name
 * @param {string[]} scope
 * @param {Map<string, Type>} types
 */
function describeType(name, scope, types) {
  if (scalarTypes.has(name)) return `FieldType::${scalarTypes.get(name)}, nullptr, {}`;
  for (let depth = scope.length; depth >= 0; depth--) {
    const type = types.get([...scope.slice(0, depth), name].join("."));
    if (type?.kind === "enum") return `FieldType::kEnum, nullptr, ${type.identifier}`;
    if (type) return `FieldType::kMessage, &${type.identifier}, {}`;
  }
  throw new Error(`The type ${name} in ${scope.join(".")} is not handled.`);
}

/** @param {Type} type */
function defineEnum({ identifier, body }) {
  const values = body.map(({ words: [name, , number] }) => `{"${name}", ${Number(number)}}`);
  return `[[maybe_unused]] constexpr EnumEntry ${identifier}[] = {${values.join(", ")}};`;
}

/**
 * @param {Type} message
 * @param {Map<string, Type>} types
 */
function defineMessage(message, types) {
  const rows = fieldsOf(message).map(([label, type = "", name = "", , number, oneof]) => {
    const jsonName = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
    const description = describeType(type, message.path, types);
    return `    {"${name}", "${jsonName}", ${number}, ${label === "repeated"}, ${oneof}, ${description}},`;
  });
  const { identifier, path } = message;
  return [
    `constexpr FieldEntry ${identifier}Fields[] = {`,
    ...rows,
    "};",
    `const MessageTable ${identifier} = {"${path.join(".")}", ${identifier}Fields};`,
  ].join("\n");
}

const [input = "", output = ""] = process.argv.slice(2);
const source = readFileSync(input, "utf8").replace(/\/\/.*|\/\*[^]*?\*\//g, "");
const types = collectTypes(parseBlock(source.match(/"[^"]*"|[\w.-]+|\S/g) ?? []));
const ofKind = (/** @type {string} */ kind) => [...types.values()].filter((type) => type.kind === kind);

const lines = [
  "// Written by scripts/field-tables.mjs.",
  '#include "io/text/field_tables.h"',
  "namespace onnxsmith {",
  ...ofKind("message").map(({ identifier }) => `extern const MessageTable ${identifier};`),
  ...ofKind("enum").map(defineEnum),
  ...ofKind("message").map((message) => defineMessage(message, types)),
  "}",
];
writeFileSync(output, `${lines.join("\n")}\n`);
