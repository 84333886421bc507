import { stringifyJson, type OperationDeclaration } from "onnxsmith";
import { download } from "../files/download.js";
import { stemOf } from "../format.js";
import type { Doc } from "../state/store.js";
import { inTurn } from "../state/turns.js";
import { titleOf } from "../wording.js";
import { adoptAll } from "./compose.js";
import { applyEdit } from "./edit.js";

/** An answer to read, or the first of the models that were made, or neither. */
interface Outcome {
  answer?: string;
  made?: Doc;
}

/** Runs any operation of the registry. */
export async function runOperation(doc: Doc, { name, kind }: OperationDeclaration, args: object): Promise<Outcome> {
  if (kind === "edit") return applyEdit(doc, name, args).then(() => ({}));
  return inTurn(doc, titleOf(name), async ({ model }, options): Promise<Outcome> => {
    const written: Blob[] = [];
    const write = (bytes: Uint8Array<ArrayBuffer>) => void written.push(new Blob([bytes]));
    const { result, models, warnings } = await model.produce(name, args, { ...options, write });
    if (models.length > 0) return { made: (await adoptAll(models, warnings, options))[0] };
    if (written.length > 0) {
      download(new Blob(written), `${stemOf(doc.name)}-${name}`);
      return {};
    }
    const { text } = result as { text?: unknown };
    return { answer: typeof text === "string" ? text : stringifyJson(result, 2) };
  });
}
