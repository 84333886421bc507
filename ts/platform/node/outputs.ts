// The one check of every file that is about to be replaced.
import { OnnxsmithError, quoted } from "../../errors.js";
import type { Written } from "../platform.js";
import { statOf } from "./files.js";
import { inputsAt } from "./inputs.js";
import { Neighbours } from "./neighbours.js";

/** No tool gives a data file these endings, so the folder need not be read. */
const neverData = /\.(onnx|json|onnxtxt|txtpb|svg|dot|gv)$/i;

function refuse(path: string, what: string): never {
  throw new OnnxsmithError("BAD_ARGUMENT", `Cannot write ${quoted(path)}: it is ${what}. Give another name.`);
}

/** Only a model may take the place of an input, and only that of a model. Nothing may take a data file's. */
export async function requireReplaceable(path: string, written: Written): Promise<void> {
  if (!statOf(path)?.isFile()) return;
  const inputs = inputsAt(path);
  for (const input of inputs) if (input.role === "data") refuse(path, `the data file of ${quoted(input.ownerName)}`);
  const isModel = inputs.some(({ role }) => role === "model");
  if (isModel && written !== "model") refuse(path, "the model itself");
  if (!isModel && inputs.length > 0) refuse(path, "an input of this command");
  const reader = neverData.test(path) ? undefined : (await Neighbours.of(path)).readerOf(path);
  if (reader !== undefined) refuse(path, `the data file of ${quoted(reader)}`);
}
