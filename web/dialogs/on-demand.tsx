// Dialogs whose code is fetched when they are first opened.
import { openDialog, type Doc } from "../state/store.js";
import { reported } from "../state/tasks.js";

export async function openPatternDialog(doc: Doc): Promise<void> {
  const loaded = await reported(doc, "Opening the form", import("./PatternDialog.js"));
  if (loaded) openDialog(doc, <loaded.PatternDialog />);
}

export async function openDataFilesDialog(doc: Doc): Promise<void> {
  const loaded = await reported(doc, "Opening the form", import("./DataFilesDialog.js"));
  if (loaded) openDialog(doc, <loaded.DataFilesDialog />);
}
