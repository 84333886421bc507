import { variantNames, type VariantName } from "onnxsmith";
import { DataFilesSetting, MaxDataSizeField } from "../../dialogs/DataFilesDialog.js";
import { byteSize, decibels, measure, stemOf } from "../../format.js";
import { useDoc } from "../../state/context.js";
import { Button } from "../../widgets/Button.js";
import { Checkbox, TextField } from "../../widgets/Field.js";
import { Fact, Section } from "../../widgets/Section.js";
import { inPageWords } from "../../wording.js";
import { InputFields } from "../run/InputFields.js";
import { chosenExport, exportDoc, lastExport, type Exported } from "./exporting.js";

function VariantEntry({ row: { dtype, fileName, size, outputs, warnings } }: { row: Exported }) {
  const [first] = outputs ?? [];
  return (
    <li className="entry stack">
      <div className="row spread">
        <b className="wrap">{fileName}</b>
        <span className="whole numbers">{byteSize(size)}</span>
      </div>
      <dl className="facts small numbers">
        <Fact name="dtype">{dtype}</Fact>
        {first && <Fact name="Signal to noise">{`${decibels(first.signalToNoise ?? Infinity)} in ${first.name}`}</Fact>}
        {first?.topAgreement !== undefined && <Fact name="Same top class">{measure(100 * first.topAgreement)}%</Fact>}
      </dl>
      {warnings.map((warning) => (
        <p key={warning} className="warning small wrap">
          {inPageWords(warning)}
        </p>
      ))}
    </li>
  );
}

export function VariantsPanel() {
  const doc = useDoc();
  const chosen = chosenExport.of(doc);
  const { busy, revision, onSamples, rows } = lastExport.of(doc);
  const choose = (name: VariantName, isChosen: boolean) =>
    chosenExport.update(doc, {
      variants: variantNames.filter((each) => (each === name ? isChosen : chosen.variants.includes(each))),
    });
  return (
    <>
      <form
        className="section stack"
        onSubmit={(event) => {
          event.preventDefault();
          void exportDoc(doc);
        }}
      >
        <p className="muted">The precisions that transformers.js loads, for the folder onnx of a model's repository.</p>
        <div className="checklist narrow">
          {variantNames.map((name) => (
            <Checkbox
              key={name}
              label={name}
              checked={chosen.variants.includes(name)}
              onChange={(checked) => choose(name, checked)}
            />
          ))}
        </div>
        <TextField
          label="Name"
          example={stemOf(doc.name)}
          text={chosen.name}
          onChange={(name) => chosenExport.update(doc, { name })}
        />
        <MaxDataSizeField
          text={chosen.maxDataSize}
          onChange={(maxDataSize) => chosenExport.update(doc, { maxDataSize })}
        />
        <Checkbox
          label="8-bit products in the 4-bit variants, which are faster on a CPU"
          checked={chosen.int8Products}
          onChange={(int8Products) => chosenExport.update(doc, { int8Products })}
        />
        <InputFields purpose="quantize" />
        <Checkbox
          label="Measure each one's error"
          checked={chosen.measure}
          onChange={(checked) => chosenExport.update(doc, { measure: checked })}
        />
        <Button type="submit" look="primary" icon="download" disabled={busy || chosen.variants.length === 0}>
          Download them
        </Button>
      </form>
      {revision === doc.revision && rows.length > 0 && (
        <Section title="Size and error">
          <ul className="stack">
            {rows.map((row) => (
              <VariantEntry key={row.dtype} row={row} />
            ))}
          </ul>
          {!onSamples && rows.some(({ outputs }) => outputs) && (
            <p className="muted small">These errors are those on random inputs.</p>
          )}
          <DataFilesSetting counts={rows.map(({ fileName, dataFileCount }) => [fileName, dataFileCount])} />
        </Section>
      )}
    </>
  );
}
