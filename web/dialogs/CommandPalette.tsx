import { operations } from "onnxsmith";
import { inWords } from "../format.js";
import { commands, keysText } from "../shell/commands.js";
import { openDialog } from "../state/store.js";
import { ListPicker, type Choice } from "../widgets/Picker.js";
import { OperationDialog } from "./OperationDialog.js";

export function CommandPalette() {
  const registered = operations
    .filter(({ internal }) => !internal)
    .sort((a, b) => Number(b.kind === "edit") - Number(a.kind === "edit") || a.group.localeCompare(b.group))
    .map(({ name, help, group }) => ({
      title: inWords(name),
      detail: help,
      tag: group,
      choose: () => openDialog(<OperationDialog name={name} />),
    }));
  const ofThePage = Object.values(commands)
    .filter((command) => command !== commands.palette)
    .map(({ title, keys, run }): Choice => ({ title, tag: keysText(keys?.[0]), choose: run }));
  return <ListPicker title="Run an operation" choices={[...registered, ...ofThePage]} />;
}
