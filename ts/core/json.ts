import { host } from "#host";
import { OnnxsmithError } from "../errors.js";
import { bytesOf, elementTypeOf } from "./typed_arrays.js";

const deepest = 200;

/** How the core takes a typed array or a TensorData. */
function packed(value: object): object | undefined {
  if (ArrayBuffer.isView(value)) return { dtype: elementTypeOf(value), base64: host.toBase64(bytesOf(value)) };
  if (!("dtype" in value && "shape" in value && "data" in value)) return undefined;
  const { dtype, shape, data } = value;
  return ArrayBuffer.isView(data) ? { dtype, shape, base64: host.toBase64(bytesOf(data)) } : { dtype, shape, data };
}

function write(value: unknown, indent: string, depth: number, pack: boolean): string {
  if (typeof value === "bigint") return value.toString();
  if (typeof value === "number" && !Number.isFinite(value)) return `"${String(value)}"`;
  if (Object.is(value, -0)) return "-0.0";
  if (typeof value === "function")
    throw new OnnxsmithError("BAD_ARGUMENT", "A function cannot be an operation's argument.");
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  if (depth > deepest)
    throw new OnnxsmithError("LIMIT", `The arguments nest over ${deepest} deep, or refer to themselves.`);

  const plain = (pack ? packed(value) : undefined) ?? (ArrayBuffer.isView(value) ? [...(value as Uint8Array)] : value);
  const isList = Array.isArray(plain);
  const oneLine = !indent || (isList && plain.every((item) => typeof item !== "object" || item === null));
  const items = isList
    ? Array.from(plain, (item) => write(item, indent, depth + 1, pack))
    : Object.entries(plain)
        .filter(([, item]) => item !== undefined)
        .map(([key, item]) => `${JSON.stringify(key)}:${indent && " "}${write(item, indent, depth + 1, pack)}`);
  const [open, close] = isList ? "[]" : "{}";
  if (oneLine || items.length === 0) return `${open}${items.join(indent ? ", " : ",")}${close}`;
  const margin = `\n${indent.repeat(depth)}`;
  return `${open}${margin}${indent}${items.join(`,${margin}${indent}`)}${margin}${close}`;
}

/** JSON may leave these characters raw, and terminals obey them. */
export function escapeTerminalControls(json: string): string {
  return json.replace(/[\x7f-\x9f]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
}

/**
 * JSON.stringify for recipes and results: a bigint keeps its digits, NaN and the infinities become strings, and a
 * typed array becomes a list.
 */
export function stringifyJson(value: unknown, indent = 0): string {
  return escapeTerminalControls(write(value, " ".repeat(indent), 0, false));
}

/** As stringifyJson, but typed arrays travel as Base64. */
export function encodeForCore(value: unknown): string {
  return write(value, "", 0, true);
}
