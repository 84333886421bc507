import { useState } from "react";
import { copyText, download } from "../files/download.js";
import { commandLine, nodeScript, recipeText } from "../files/edit-scripts.js";
import { stemOf } from "../format.js";
import { useDoc } from "../state/context.js";
import { Button } from "../widgets/Button.js";
import { Modal } from "../widgets/Modal.js";
import { Tabs } from "../widgets/Tabs.js";

export function ExportEditsDialog() {
  const { name, recipe, attachments } = useDoc();
  const forms = {
    Recipe: { text: recipeText(recipe), ending: "recipe.json" },
    "Node script": { text: nodeScript(name, recipe), ending: "edit.mjs" },
    "Command line": { text: commandLine(name, recipe), ending: "edit.sh" },
  };
  const [form, setForm] = useState<keyof typeof forms>("Recipe");
  const tabs = (Object.keys(forms) as (typeof form)[]).map((id) => ({ id, title: id }));
  const { text, ending } = forms[form];
  return (
    <Modal title="Export the edits">
      <div className="dialog-body stack">
        <Tabs label="Forms" tabs={tabs} current={form} onChange={setForm} />
        <pre className="export-text" tabIndex={0}>
          {text}
        </pre>
        {attachments.length > 0 && (
          <p className="muted wrap">Keep beside it: {attachments.map((file) => file.name).join(", ")}</p>
        )}
      </div>
      <footer className="row">
        <Button icon="copy" onClick={() => copyText(text)}>
          Copy
        </Button>
        <Button look="primary" icon="download" onClick={() => download(new Blob([text]), `${stemOf(name)}.${ending}`)}>
          Download
        </Button>
      </footer>
    </Modal>
  );
}
