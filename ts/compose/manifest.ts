import { messageOf, OnnxsmithError, printable, quoted } from "../errors.js";
import type { SplitManifest } from "../results/split.js";

function refuse(problem: string): never {
  throw new OnnxsmithError("BAD_RECIPE", `This is not a usable split.json: ${problem}`);
}

function isListOf(value: unknown, test: (item: unknown) => boolean): boolean {
  return Array.isArray(value) && value.every(test);
}

const isText = (value: unknown): value is string => typeof value === "string";
const fieldsOf = (value: unknown): Record<string, unknown> => ({ ...(value as object) });

function checkPart(part: unknown, index: number): void {
  const { name, file, inputs, outputs } = fieldsOf(part);
  const isPort = (port: unknown): boolean => isText(fieldsOf(port).name);
  if (!isText(name) || !isText(file) || !isListOf(inputs, isPort) || !isListOf(outputs, isPort)) {
    refuse(`part ${index + 1} needs a name, a file, inputs and outputs.`);
  }
  if (/[/\\:]|^\.*$/.test(file)) refuse(`the file ${quoted(file)} is not a plain name in the same folder.`);
}

/**
 * Reads the text of a split.json. Every part's file is a plain name, so it cannot lead out of the folder.
 * It answers at once, so it cannot ask the core, whose rules (src/compose/split/manifest.cpp) a test holds it to.
 */
export function parseSplitManifest(text: string): SplitManifest {
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    refuse(printable(messageOf(error)));
  }
  const { format, version, graph, inputs, outputs, parts } = fieldsOf(parsed);
  if (format !== "onnxsmith-split") refuse('it lacks "format": "onnxsmith-split". Pass the one that split wrote.');
  if (version !== 1) refuse(`its version is ${printable(JSON.stringify(version ?? null))}, and only 1 is known.`);
  if (!isText(graph) || !isListOf(inputs, isText) || !isListOf(outputs, isText)) {
    refuse("it needs the graph's name, and the names of its inputs and outputs.");
  }
  if (!Array.isArray(parts) || parts.length === 0) refuse("it lists no parts.");
  parts.forEach(checkPart);
  return parsed as SplitManifest;
}
