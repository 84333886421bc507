// A recipe in the forms that repeat it outside the page.
import { stringifyJson, type CallOptions, type Recipe } from "onnxsmith";
import { editedStem, stemOf } from "../format.js";
import { download } from "./download.js";
import { zip } from "./zip.js";

const editedName = (name: string) => `${editedStem(name)}.onnx`;

export const recipeText = ({ version, steps }: Recipe): string =>
  `{\n  "version": ${version},\n  "steps": [\n${steps.map((step) => `    ${stringifyJson(step)}`).join(",\n")}\n  ]\n}\n`;

/** An integer that a JavaScript literal would round. */
const LONG_INTEGER = /[[,:]-?\d{16,}[\],}]/;

export function nodeScript(name: string, { steps }: Recipe): string {
  const calls = steps.map(({ op, ...args }) => {
    const text = stringifyJson(args);
    if (!LONG_INTEGER.test(text)) return `await model.${op}(${text === "{}" ? "" : text});`;
    return `await model.apply(${stringifyJson(stringifyJson({ version: 1, steps: [{ op, ...args }] }))});`;
  });
  return [
    'import { openModel } from "onnxsmith";',
    "",
    `const model = await openModel(${stringifyJson(name)});`,
    ...calls,
    `await model.save(${stringifyJson(editedName(name))});`,
    "model.close();",
    "",
  ].join("\n");
}

function shellPath(name: string): string {
  const path = name.startsWith("-") ? `./${name}` : name;
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", String.raw`'\''`)}'`;
}

/** The here-document's quoted mark stops all expansion, and no line of a recipe can equal it. */
export function commandLine(name: string, recipe: Recipe): string {
  const file = shellPath(`${stemOf(name)}.recipe.json`);
  const apply = `onnxsmith apply ${shellPath(name)} ${shellPath(editedName(name))} --recipe ${file}`;
  return `cat > ${file} <<'RECIPE'\n${recipeText(recipe)}RECIPE\n${apply}\n`;
}

/** A zip, if the edits read any files. */
export async function downloadWithFiles(script: File, files: File[], options: CallOptions): Promise<void> {
  if (files.length === 0) download(script, script.name);
  else download(await zip([script, ...files], options), `${stemOf(script.name)}.zip`);
}
