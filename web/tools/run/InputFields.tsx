import { useEffect, useState } from "react";
import { NamedFields } from "../../dialogs/MapInput.js";
import { chooseFiles } from "../../files/choose.js";
import { counted } from "../../format.js";
import { useDoc, useInfo } from "../../state/context.js";
import { Button } from "../../widgets/Button.js";
import { Chips } from "../../widgets/Chips.js";
import { Field, SelectField, TextField } from "../../widgets/Field.js";
import { chosenInputs, isImage, isSound, PIXEL_SCALES, symbolsOf, type Inputs } from "./inputs.js";
import { takeSamples } from "./running.js";

function Photo({ file }: { file: File }) {
  const [address, setAddress] = useState<string>();
  useEffect(() => {
    const made = URL.createObjectURL(file);
    setAddress(made);
    return () => URL.revokeObjectURL(made);
  }, [file]);
  return <img className="photo" src={address} alt={file.name} />;
}

const MOST_NAMED_SAMPLES = 4;

const WITHOUT_SAMPLES = {
  run: "The inputs are random, unless you drop a photo, a WAV sound or a .npz file.",
  verify: "The inputs are random, unless you drop photos, WAV sounds or .npz files.",
  quantize: "Drop a dozen real photos, WAV sounds or .npz files. They lower the error, and let it be measured.",
};

export function InputFields({ purpose }: { purpose: keyof typeof WITHOUT_SAMPLES }) {
  const doc = useDoc();
  const { data: info } = useInfo();
  const chosen = chosenInputs.of(doc);
  const bound = <Name extends keyof Inputs>(name: Name) => ({
    onChange: (value: Inputs[Name]) => chosenInputs.update(doc, { [name]: value }),
  });
  const named = (label: string, name: "sizes" | "shapes" | "values", names: [string, string][]) =>
    names.length > 0 &&
    purpose !== "quantize" && (
      <Field label={label}>{(id) => <NamedFields id={id} names={names} texts={chosen[name]} {...bound(name)} />}</Field>
    );
  const choose = async () =>
    takeSamples(doc, await chooseFiles({ multiple: true, accept: ".npz,.npy,.png,.jpg,.jpeg,.wav" }));
  const inputs = info?.inputs ?? [];
  const unsized = inputs.filter(({ shape }) => shape?.includes(null) ?? true);
  const photo = chosen.samples.find(isImage);
  return (
    <>
      {chosen.samples.length > MOST_NAMED_SAMPLES ? (
        <Chips
          items={[chosen.samples]}
          label={({ length }) => counted(length, "sample")}
          onChange={() => chosenInputs.update(doc, { samples: [] })}
        />
      ) : (
        <Chips items={chosen.samples} label={({ name }) => name} {...bound("samples")} />
      )}
      {chosen.samples.length === 0 && <p className="muted">{WITHOUT_SAMPLES[purpose]}</p>}
      <Button icon="file" onClick={choose}>
        Choose inputs
      </Button>
      {photo && (
        <div className="row">
          <Photo file={photo} />
          <div className="grow stack">
            <SelectField
              label="Pixel values"
              choices={Object.keys(PIXEL_SCALES) as Inputs["pixelScale"][]}
              choice={chosen.pixelScale}
              {...bound("pixelScale")}
            />
            <div className="row">
              <SelectField label="Fit" choices={["stretch", "crop", "pad"]} choice={chosen.fit} {...bound("fit")} />
              <SelectField label="Channels" choices={["RGB", "BGR"]} choice={chosen.channels} {...bound("channels")} />
            </div>
          </div>
        </div>
      )}
      {chosen.samples.some(isSound) && (
        <TextField label="The model's sample rate" example="16000" text={chosen.sampleRate} {...bound("sampleRate")} />
      )}
      <details hidden={purpose === "quantize" && !photo}>
        <summary className="muted">Sizes and values</summary>
        <div className="stack">
          {photo && (
            <TextField
              label="The photo's height and width"
              example="As the input has them"
              text={chosen.imageSize}
              {...bound("imageSize")}
            />
          )}
          {named(
            "Sizes",
            "sizes",
            (info ? symbolsOf(info) : []).map((name) => [name, purpose === "verify" ? "Such as 1, 8" : "Such as 8"]),
          )}
          {named(
            "Shapes",
            "shapes",
            unsized.map(({ name }) => [name, "Such as 1, 3, 224, 224"]),
          )}
          {named(
            "Values",
            "values",
            inputs.map(({ name, type }) => [name, type]),
          )}
          {purpose !== "quantize" && (
            <TextField label="Random seed" example="0" text={chosen.seed} {...bound("seed")} />
          )}
        </div>
      </details>
    </>
  );
}
