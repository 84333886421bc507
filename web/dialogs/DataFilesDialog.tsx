// Spreading a model's weights over files that a browser can fetch.
import { useState } from "react";
import { downloadSpread } from "../actions/downloads.js";
import { copyText } from "../files/download.js";
import { stemOf } from "../format.js";
import { useDoc } from "../state/context.js";
import { Button } from "../widgets/Button.js";
import { TextField } from "../widgets/Field.js";
import { FormDialog } from "./FormDialog.js";

export function MaxDataSizeField(field: { text: string; required?: boolean; onChange: (text: string) => void }) {
  return (
    <TextField
      label="Largest data file"
      example={field.required ? "Such as 160MB" : "Optional, such as 160MB"}
      {...field}
    />
  );
}

/** `counts` gives the number of data files for each model file. */
export function DataFilesSetting({ counts }: { counts: [string, number][] }) {
  const spread = counts.filter(([, count]) => count > 0);
  if (spread.length === 0) return null;
  const setting = `"transformers.js_config": ${JSON.stringify({ use_external_data_format: Object.fromEntries(spread) }, null, 2)}`;
  return (
    <>
      <p>So that transformers.js finds the data files, add this to config.json:</p>
      <pre className="export-text">{setting}</pre>
      <Button icon="copy" onClick={() => copyText(setting)}>
        Copy it
      </Button>
    </>
  );
}

export function DataFilesDialog() {
  const doc = useDoc();
  const [name, setName] = useState(`${stemOf(doc.name)}.onnx`);
  const [size, setSize] = useState("");
  const [counts, setCounts] = useState<[string, number][]>([]);

  async function submit() {
    const fileName = `${name.trim().replace(/\.onnx$/i, "")}.onnx`;
    setCounts([]);
    await downloadSpread(doc, fileName, size.trim(), (files) => setCounts([[fileName, files.length - 1]]));
  }

  return (
    <FormDialog title="Several data files" action="Download" onSubmit={submit}>
      <TextField
        label="Name"
        help="The data files are named after it, as transformers.js expects, so they cannot be renamed later."
        required
        text={name}
        onChange={setName}
      />
      <MaxDataSizeField required text={size} onChange={setSize} />
      <DataFilesSetting counts={counts} />
    </FormDialog>
  );
}
