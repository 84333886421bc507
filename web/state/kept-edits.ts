// Each model's edits, kept in the browser's storage so that a reload or a crash loses none. The model is not kept.
import { createStore, del, set, values } from "idb-keyval";
import { identityOf } from "../files/source.js";
import { messageOf } from "../wording.js";
import { allEdits } from "./edits.js";
import { notify } from "./notices.js";
import type { Doc, Download, Edit } from "./store.js";

const MOST_KEPT = 20;

export interface KeptEdits {
  /** That of the document. */
  id: string;
  name: string;
  /** Of the file that the document last had as its source, which holds the first `heldCount` edits. */
  identity: string;
  heldCount: number;
  edits: Edit[];
  downloads: Download[];
  time: number;
}

let opened: ReturnType<typeof createStore> | undefined;
let warned = false;

const storage = () => (opened ??= createStore("onnxsmith", "edits"));

async function write(change: () => Promise<void>): Promise<void> {
  try {
    await change();
  } catch (error) {
    if (!warned) notify("warning", "The edits will not outlast a reload", [`Storage failed: ${messageOf(error)}`]);
    warned = true;
  }
}

export const forgetEdits = ({ id }: { id: string }) => write(() => del(id, storage()));

export function keepEdits(doc: Doc): Promise<void> {
  const { id, name, source, earlierEdits, downloads } = doc;
  const edits = allEdits(doc);
  if (edits.length === earlierEdits.length) return forgetEdits(doc);
  const facts = { identity: identityOf(source), heldCount: earlierEdits.length, time: Date.now() };
  return write(() => set(id, { id, name, edits, downloads, ...facts } satisfies KeptEdits, storage()));
}

/** The newest first. None where the browser forbids storage. */
export async function keptEdits(): Promise<KeptEdits[]> {
  try {
    const all = (await values<KeptEdits>(storage())).sort((a, b) => b.time - a.time);
    for (const old of all.splice(MOST_KEPT)) void forgetEdits(old);
    return all;
  } catch {
    return [];
  }
}
