// The files that edits read.
import { operations, type CallOptions, type FileReference, type RecipeStep } from "onnxsmith";
import type { Attachment, Edit } from "../state/store.js";
import { checksumOf, copyOf } from "./checksum.js";

const LARGEST_COPIED_BYTES = 1 << 30;

export async function attach(original: File, options: CallOptions): Promise<Attachment> {
  const file = original.size <= LARGEST_COPIED_BYTES ? await copyOf(original, options) : original;
  return { file, checksum: await checksumOf(file, options) };
}

function withReferencesRenamed(step: RecipeStep, names: ReadonlyMap<string, string>): RecipeStep {
  const rename = (reference: FileReference) => ({ ...reference, name: names.get(reference.name) ?? reference.name });
  const renamed = { ...step };
  for (const { name, kind } of operations.find((each) => each.name === step.op)?.parameters ?? []) {
    if (step[name] === undefined) continue;
    if (kind === "file" || kind === "model") renamed[name] = rename(step[name] as FileReference);
    if (kind === "models") renamed[name] = (step[name] as FileReference[]).map(rename);
  }
  return renamed;
}

/** The edits as one recipe, and the files to keep beside it. Different files of one name are numbered. */
export function flatten(edits: Edit[]): { steps: RecipeStep[]; files: File[] } {
  const taken = new Map<string, Attachment>();
  const steps = edits.flatMap(({ steps: own, attachments }) => {
    const names = new Map<string, string>();
    for (const attachment of attachments) {
      const wanted = attachment.file.name;
      let name = wanted;
      for (let number = 2; (taken.get(name) ?? attachment).checksum !== attachment.checksum; number++) {
        name = wanted.replace(/(\.[^./]*)?$/, `-${number}$1`);
      }
      taken.set(name, attachment);
      names.set(wanted, name);
    }
    return own.map((step) => withReferencesRenamed(step, names));
  });
  return { steps, files: [...taken].map(([name, { file }]) => new File([file], name)) };
}
