// Colours the graph's nodes by a figure, such as their error or their time.
import { useMemo } from "react";
import { useQuery } from "../state/queries.js";
import type { Marks } from "../state/store.js";
import { Swatch } from "../widgets/Section.js";
import { useMarks } from "./use-marks.js";

/** From harmless to worst. They differ in lightness too. */
const SCALE = ["#9ad5c0", "#f2d45c", "#f2913d", "#c9222f"];

/** `severity` runs from 0 to 1. */
export const colorOf = (severity: number): string =>
  SCALE[Math.max(0, Math.min(SCALE.length - 1, Math.floor(severity * SCALE.length)))] as string;

/** The worst come last, so that a closed group takes the colour of its worst node. */
export function heatOf(nodes: { id: number | null; severity: number }[]): Marks {
  const known = nodes.filter(({ id }) => id !== null).sort((a, b) => a.severity - b.severity);
  return { nodes: new Map(known.map(({ id, severity }) => [id as number, colorOf(severity)])) };
}

/** Each entry stands for the node that makes `value`. */
export function useColouring(entries: { value: string; severity: number }[]): void {
  const { data, loading } = useQuery("makers", { names: entries.map(({ value }) => value) });
  const ids = loading ? undefined : data?.ids;
  useMarks(
    useMemo(
      () => ids && heatOf(entries.map(({ severity }, index) => ({ id: ids[index] ?? null, severity }))),
      [entries, ids],
    ),
  );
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
