import type { QuantizedLayer } from "onnxsmith";
import { useMemo } from "react";
import { revealValue, selectedValue } from "../../actions/navigation.js";
import { counted, decibels } from "../../format.js";
import { useDoc } from "../../state/context.js";
import { Button, Link } from "../../widgets/Button.js";
import { Chips } from "../../widgets/Chips.js";
import { Checkbox, SelectField, TextField } from "../../widgets/Field.js";
import { Section, Swatch } from "../../widgets/Section.js";
import { colorOf, Legend, useColouring } from "../colouring.js";
import { InputFields } from "../run/InputFields.js";
import { AttemptChart } from "./AttemptChart.js";
import { attemptsOf, chosenMethod, quantizeDoc, quantizing, type Attempt, type Method } from "./attempts.js";

const MOST_LAYERS = 30;

const MODES: Record<Method["mode"], string> = {
  dynamic: "8-bit weights and arithmetic. It suits transformers on a CPU.",
  static: "8-bit weights and activations. It suits convolutional networks, and needs samples.",
  weights: "Only the weights shrink. It suits language models.",
};

function Layers({ attempt }: { attempt: Attempt }) {
  const doc = useDoc();
  const { method, inputs, report } = attempt;
  const layers = useMemo(() => report.layers.toSorted((a, b) => a.snr - b.snr), [report]);
  const ratios = layers.map(({ snr }) => snr).filter(Number.isFinite);
  const [worst = 0, best = 0] = [ratios[0], ratios.at(-1)];
  const entries = useMemo(
    () => layers.map(({ output, snr }) => ({ value: output, severity: (best - snr) / (best - worst || 1) })),
    [layers, best, worst],
  );
  useColouring(entries);
  const spare = (precisions: [string, string][]) =>
    quantizeDoc(doc, { ...method, precisions: Object.fromEntries(precisions) }, inputs);
  const spared = Object.entries(method.precisions);
  const selected = layers.find(({ output }) => output === selectedValue(doc));
  const listed = [...new Set([...(selected ? [selected] : []), ...layers.slice(0, MOST_LAYERS)])];
  const { busy } = quantizing.of(doc);

  const entry = (layer: QuantizedLayer) => (
    <li key={layer.output} className="row" aria-current={layer === selected} title={layer.form}>
      <Swatch color={colorOf(entries[layers.indexOf(layer)]?.severity ?? 0)} />
      <span className="grow row">
        <Link text={layer.name || layer.output} onClick={() => revealValue(doc, layer.output)} />
      </span>
      <span className="whole numbers">{decibels(layer.snr)}</span>
      <Button
        look="quiet"
        aria-label={`Keep ${layer.name || layer.output} in float`}
        disabled={busy || layers.length === 1}
        onClick={() => spare([...spared, [layer.output, "float"]])}
      >
        Keep float
      </Button>
    </li>
  );
  return (
    <Section title="Layers, the noisiest first">
      <Legend least={decibels(best)} most={decibels(worst)} />
      <Chips
        items={spared}
        label={([name, precision]) => `${name}: ${precision === "wide" ? "8 bits" : precision}`}
        onChange={spare}
      />
      <ul className="layer-list">{listed.map(entry)}</ul>
      {layers.length > MOST_LAYERS && (
        <p className="muted">Click any of the other {counted(layers.length - MOST_LAYERS, "layer")} in the graph.</p>
      )}
    </Section>
  );
}

export function QuantizePanel() {
  const doc = useDoc();
  const method = chosenMethod.of(doc);
  const { attempts, current } = attemptsOf(doc);
  return (
    <>
      <form
        className="section stack"
        onSubmit={(event) => {
          event.preventDefault();
          void quantizeDoc(doc, method);
        }}
      >
        <div className="pairs">
          <SelectField
            label="Mode"
            choices={Object.keys(MODES) as Method["mode"][]}
            choice={method.mode}
            onChange={(mode) => chosenMethod.update(doc, { mode })}
          />
          {method.mode === "weights" && (
            <SelectField
              label="Bits"
              choices={["4", "8"]}
              choice={method.bits}
              onChange={(bits) => chosenMethod.update(doc, { bits })}
            />
          )}
        </div>
        <p className="muted small">{MODES[method.mode]}</p>
        {method.mode === "weights" ? (
          <Checkbox
            label="8-bit products, which are faster on a CPU"
            checked={method.int8Products}
            onChange={(int8Products) => chosenMethod.update(doc, { int8Products })}
          />
        ) : (
          <Checkbox
            label="Unsigned weights"
            checked={method.unsignedWeights}
            onChange={(unsignedWeights) => chosenMethod.update(doc, { unsignedWeights })}
          />
        )}
        <InputFields purpose="quantize" />
        <TextField
          label="Signal-to-noise ratio to keep"
          example="Optional, in dB, such as 30"
          text={method.minSnr}
          onChange={(minSnr) => chosenMethod.update(doc, { minSnr })}
        />
        <Button type="submit" look="primary" icon="quantize" disabled={quantizing.of(doc).busy}>
          {current ? "Quantize this way instead" : "Quantize the model"}
        </Button>
      </form>
      {attempts.length > 0 && (
        <Section title="Size against error">
          <AttemptChart
            attempts={attempts}
            current={current}
            onChoose={(attempt) => quantizeDoc(doc, attempt.method, attempt.inputs)}
          />
        </Section>
      )}
      {current && current.report.layers.length > 0 && <Layers attempt={current} />}
    </>
  );
}
