import { operations } from "onnxsmith";
import { useDoc } from "../state/context.js";
import { openDialog } from "../state/store.js";
import { ListPicker, type Choice } from "../widgets/Picker.js";
import { keywordsOf, titleOf } from "../wording.js";
import { OperationDialog } from "./OperationDialog.js";

/** Every operation of the registry, and then the page's own `commands`. */
export function CommandPalette({ commands }: { commands: Choice[] }) {
  const doc = useDoc();
  const registered = operations
    .filter(({ internal }) => !internal)
    .sort((a, b) => Number(b.kind === "edit") - Number(a.kind === "edit") || a.group.localeCompare(b.group))
    .map(({ name, help, group }) => ({
      title: titleOf(name),
      keywords: keywordsOf(name),
      detail: help,
      tag: group,
      choose: () => openDialog(doc, <OperationDialog name={name} />),
    }));
  return <ListPicker title="Run an operation" choices={[...registered, ...commands]} />;
}
