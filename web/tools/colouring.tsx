// Colours the graph's nodes by a figure, such as their error or their time.
import { useMemo } from "react";
import { useQuery } from "../state/queries.js";
import { Swatch } from "../widgets/Section.js";
import { useMarks } from "./use-marks.js";

/** From harmless to worst. They differ in lightness too. */
const SCALE = ["#9ad5c0", "#f2d45c", "#f2913d", "#c9222f"];

/** `severity` runs from 0 to 1. */
export const colorOf = (severity: number): string =>
  SCALE[Math.max(0, Math.min(SCALE.length - 1, Math.floor(severity * SCALE.length)))] as string;

/** Each entry stands for the node that makes `value`. A closed group takes the colour of its worst node. */
export function useColouring(entries: { value: string; severity: number }[] | undefined): void {
  const { data, loading } = useQuery("makers", entries && { names: entries.map(({ value }) => value) });
  const marks = useMemo(() => {
    if (!entries || !data || loading) return undefined;
    const nodes = entries.map(({ severity }, index) => ({ id: data.ids[index] ?? -1, severity }));
    return {
      nodes: new Map(nodes.sort((a, b) => a.severity - b.severity).map(({ id, severity }) => [id, colorOf(severity)])),
    };
  }, [entries, data, loading]);
  useMarks(marks);
}

export function Legend({ least, most }: { least: string; most: string }) {
  return (
    <p className="row muted small">
      {least}
      {SCALE.map((color) => (
        <Swatch key={color} color={color} />
      ))}
      {most}
    </p>
  );
}
