import { stringifyJson, type OperationDeclaration } from "onnxsmith";
import { download } from "../files/download.js";
import { inWords, stemOf } from "../format.js";
import { activeDoc } from "../state/store.js";
import { track } from "../state/tasks.js";
import { adoptAll } from "./compose.js";
import { applyEdit } from "./edit.js";

/** Runs any operation of the registry on the open model, and gives its answer if it has one to read. */
export async function runOperation({ name, kind }: OperationDeclaration, args: object): Promise<string | undefined> {
  if (kind === "edit") return void (await applyEdit(name, args));
  const doc = activeDoc();
  return track(inWords(name), async (options) => {
    const written: Blob[] = [];
    const write = (bytes: Uint8Array<ArrayBuffer>) => void written.push(new Blob([bytes]));
    const { result, models, warnings } = await doc.model.produce(name, args, { ...options, write });
    if (models.length > 0) return void (await adoptAll(models, warnings, options));
    if (written.length > 0) return void download(new Blob(written), `${stemOf(doc.name)}-${name}`);
    const { text } = result as { text?: unknown };
    return typeof text === "string" ? text : stringifyJson(result, 2);
  });
}
