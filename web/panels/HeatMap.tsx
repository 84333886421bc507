import type { ViewHeatMap } from "onnxsmith";
import { useEffect, useRef } from "react";
import { exactly } from "../format.js";

const POSITIVE = [232, 89, 12];
const NEGATIVE = [53, 104, 228];
const NOT_FINITE = [200, 0, 200];

/** Strength is opacity, so that zero is the page's own colour in either theme. */
function toImage({ cells, width, height }: ViewHeatMap): ImageData {
  const largest = cells.reduce((most, cell) => (Number.isFinite(cell) ? Math.max(most, Math.abs(cell)) : most), 0);
  const image = new ImageData(width, height);
  cells.forEach((cell, at) => {
    const color = !Number.isFinite(cell) ? NOT_FINITE : cell < 0 ? NEGATIVE : POSITIVE;
    const strength = Number.isFinite(cell) ? (Math.abs(cell) / (largest || 1)) ** 0.75 : 1;
    image.data.set([...color, 255 * strength], 4 * at);
  });
  return image;
}

export function HeatMap({ map }: { map: ViewHeatMap }) {
  const ref = useRef<HTMLCanvasElement>(null);
  useEffect(() => ref.current?.getContext("2d")?.putImageData(toImage(map), 0, 0), [map]);
  const { rows, columns, width, height } = map;
  return (
    <figure>
      <canvas
        ref={ref}
        className="heat-map"
        role="img"
        aria-label="Heat map"
        width={width}
        height={height}
        style={{
          height: rows === 1 ? 24 : Math.max(96, Math.min(200, (320 * rows) / columns)),
          maxWidth: Math.max(200, (200 * columns) / rows),
        }}
      />
      <figcaption className="muted small">
        {exactly(rows)} × {exactly(columns)}; blue is negative
        {width * height < rows * columns && ", and a cell shows its largest magnitude"}
      </figcaption>
    </figure>
  );
}
