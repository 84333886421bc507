import { exportVariants, variantNames, type CallOptions, type Model, type Variant, type VariantName } from "onnxsmith";
import { useState } from "react";
import { download } from "../files/download.js";
import { zip } from "../files/zip.js";
import { byteSize, stemOf } from "../format.js";
import { useDoc } from "../state/context.js";
import { inform } from "../state/notices.js";
import type { Doc } from "../state/store.js";
import { about, hasCode, requireUnchanged } from "../state/tasks.js";
import { inTurn } from "../state/turns.js";
import { chosenInputs, samplesOf, samplesText } from "../tools/run/inputs.js";
import { Checkbox } from "../widgets/Field.js";
import { FormDialog } from "./FormDialog.js";

/** transformers.js takes one file, or data files under the names that spread data has. */
const filesOf = (model: Model, name: string, options: CallOptions) =>
  model.toFiles({ ...options, name, form: "single" }).catch((error: unknown) => {
    if (!hasCode(error, "LIMIT")) throw error;
    return model.toFiles({ ...options, name, maxDataSize: "2GB" });
  });

function summaryOf({ fileName, outputs }: Variant, files: File[]): string {
  const ratio = outputs?.[0]?.signalToNoise;
  const error = ratio === undefined ? "" : ratio === null ? ", exact" : `, ${ratio.toFixed(1)} dB`;
  return `${fileName}: ${byteSize(files.reduce((sum, { size }) => sum + size, 0))}${error}`;
}

async function downloadVariants(
  doc: Doc,
  choices: { variants: VariantName[]; measure: boolean },
  options: CallOptions,
) {
  await requireUnchanged(doc);
  const name = stemOf(doc.name);
  const [files, lines, warnings]: [File[], string[], string[]] = [[], [], []];
  for await (const variant of exportVariants(doc.model, {
    ...choices,
    name,
    ...samplesOf(chosenInputs.of(doc)),
    ...options,
  })) {
    const own = await filesOf(variant.model, variant.fileName, options);
    files.push(...own);
    lines.push(summaryOf(variant, own));
    warnings.push(...variant.warnings.map((warning) => `${variant.dtype}: ${warning}`));
  }
  download(await zip(files, options), `${name}-variants.zip`);
  if (warnings.length > 0) inform(about(doc, "Exporting the variants"), warnings);
  return lines.join("\n");
}

export function VariantsDialog() {
  const doc = useDoc();
  const [variants, setVariants] = useState<VariantName[]>(["fp32", "fp16", "q8", "q4"]);
  const [measure, setMeasure] = useState(true);
  const [summary, setSummary] = useState<string>();

  async function submit() {
    if (variants.length === 0) throw new Error("Choose at least one precision.");
    setSummary(
      await inTurn(doc, "Exporting the variants", (now, options) =>
        downloadVariants(now, { variants, measure }, options),
      ),
    );
  }

  return (
    <FormDialog title="Export variants for transformers.js" action="Download them" onSubmit={submit}>
      <div className="checklist">
        {variantNames.map((name) => (
          <Checkbox
            key={name}
            label={name}
            checked={variants.includes(name)}
            onChange={(checked) =>
              setVariants(checked ? [...variants, name] : variants.filter((other) => other !== name))
            }
          />
        ))}
      </div>
      <Checkbox label="Measure each one's signal-to-noise ratio" checked={measure} onChange={setMeasure} />
      <p className="muted wrap">{samplesText(chosenInputs.of(doc))}</p>
      {summary && (
        <pre className="export-text" role="status">
          {summary}
        </pre>
      )}
    </FormDialog>
  );
}
