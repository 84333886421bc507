import { useState } from "react";
import { flatten } from "../files/attachments.js";
import { copyText } from "../files/download.js";
import { commandLine, downloadWithFiles, nodeScript, recipeText } from "../files/edit-scripts.js";
import { stemOf } from "../format.js";
import { useDoc } from "../state/context.js";
import { editsInEffect } from "../state/edits.js";
import { attempt } from "../state/tasks.js";
import { Button } from "../widgets/Button.js";
import { Modal } from "../widgets/Modal.js";
import { Tabs } from "../widgets/Tabs.js";

export function ExportEditsDialog() {
  const doc = useDoc();
  const { name } = doc.source.file;
  const { steps, files } = flatten(editsInEffect(doc));
  const recipe = { ...doc.recipe, steps };
  const forms = {
    Recipe: { text: recipeText(recipe), ending: "recipe.json" },
    "Node script": { text: nodeScript(name, recipe), ending: "edit.mjs" },
    "Command line": { text: commandLine(name, recipe), ending: "edit.sh" },
  };
  const [form, setForm] = useState<keyof typeof forms>("Recipe");
  const tabs = (Object.keys(forms) as (typeof form)[]).map((id) => ({ id, title: id }));
  const { text, ending } = forms[form];
  const script = new File([text], `${stemOf(name)}.${ending}`);
  const save = () => attempt(doc, "Downloading", (options) => downloadWithFiles(script, files, options));
  return (
    <Modal title="Export the edits">
      <div className="dialog-body stack">
        <Tabs label="Forms" tabs={tabs} current={form} onChange={setForm} />
        <pre className="export-text" tabIndex={0}>
          {text}
        </pre>
        {files.length > 0 && (
          <p className="muted wrap">
            The download is a zip, with the files that it reads: {files.map((file) => file.name).join(", ")}
          </p>
        )}
      </div>
      <footer className="row">
        <Button icon="copy" onClick={() => copyText(text)}>
          Copy
        </Button>
        <Button look="primary" icon="download" onClick={save}>
          Download
        </Button>
      </footer>
    </Modal>
  );
}
