import { stringifyJson } from "onnxsmith";
import type { Doc, Download, Edit } from "./store.js";

/** Every entry of the history, the undone ones too. */
export const historyOf = ({ history, attachments }: Doc): Edit[] =>
  history.entries.map(({ steps }, index) => ({ steps, attachments: attachments[index] ?? [] }));

export const editsInEffect = (doc: Doc): Edit[] => historyOf(doc).slice(0, doc.history.position);

/** All that leads from the file that was first opened to the model as it is. */
export const allEdits = (doc: Doc): Edit[] => [...doc.earlierEdits, ...editsInEffect(doc)];

export const textsOf = (edits: Edit[]): string[] => edits.map(({ steps }) => stringifyJson(steps));

/** How many of `edits` a file holds already: none, unless it is one of the downloads. */
export function countHeld(edits: Edit[], downloads: Download[], name: string, checksum: string): number {
  const held = downloads.findLast((download) => download.checksum === checksum)?.edits ?? [];
  const texts = textsOf(edits);
  if (held.every((text, index) => text === texts[index])) return held.length;
  throw new Error(
    `${name} is a download of this model, and holds edits that have been undone since. Redo them, or choose the ` +
      "file as it was before.",
  );
}
