import type { ConstantStatistics } from "onnxsmith";
import { exactly, measure } from "../format.js";

export function Histogram({ histogram: { start, binWidth, counts } }: Pick<ConstantStatistics, "histogram">) {
  const tallest = Math.max(...counts);
  if (!(tallest > 0)) return null;
  const edge = (bin: number) => measure(start + bin * binWidth);
  return (
    <figure>
      <svg
        className="histogram"
        role="img"
        aria-label="Histogram"
        viewBox={`0 0 ${counts.length} 100`}
        preserveAspectRatio="none"
      >
        {counts.map((count, bin) => {
          // A lone outlier must still show.
          const height = count === 0 ? 0 : Math.max(2, (100 * count) / tallest);
          return (
            <rect key={bin} x={bin + 0.08} y={100 - height} width={0.84} height={height}>
              <title>{`${edge(bin)} to ${edge(bin + 1)}: ${exactly(count)}`}</title>
            </rect>
          );
        })}
      </svg>
      <figcaption className="row spread muted small">
        <span>{edge(0)}</span>
        <span>{edge(counts.length)}</span>
      </figcaption>
    </figure>
  );
}
