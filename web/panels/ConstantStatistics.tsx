import type { ViewValue } from "onnxsmith";
import { useState } from "react";
import { scopeOf } from "../actions/graph-edits.js";
import { byteSize } from "../format.js";
import { useQuery } from "../state/queries.js";
import { Button } from "../widgets/Button.js";
import { Section } from "../widgets/Section.js";
import { HeatMap } from "./HeatMap.js";
import { Histogram } from "./Histogram.js";
import { Summary } from "./Summary.js";

/** A constant of up to this size is read without being asked. */
const QUICK_TO_READ_BYTES = 32 << 20;

function Figures({ value }: { value: ViewValue }) {
  const { name, graph, dtype } = value;
  const { data, error } = useQuery("constantStatistics", { name, bins: 48, ...scopeOf(value) });
  const { data: map } = useQuery("heatMap", dtype.startsWith("complex") ? undefined : { name, graph });
  if (!data) return <p className="muted">{error}</p>;
  return (
    <>
      <Summary figures={data} />
      <Histogram histogram={data.histogram} />
      {map && <HeatMap map={map} />}
    </>
  );
}

export function ConstantStatistics({ value, byteCount }: { value: ViewValue; byteCount: number }) {
  const [asked, setAsked] = useState(false);
  return (
    <Section title="Statistics">
      {asked || byteCount <= QUICK_TO_READ_BYTES ? (
        <Figures value={value} />
      ) : (
        <Button onClick={() => setAsked(true)}>{`Read its ${byteSize(byteCount)}`}</Button>
      )}
    </Section>
  );
}
