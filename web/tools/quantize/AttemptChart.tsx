import { byteSize, counted, decibels } from "../../format.js";
import { once } from "../../widgets/Button.js";
import type { Attempt } from "./attempts.js";

const [WIDTH, HEIGHT, INSET] = [300, 110, 12];
/** So that a trifling difference does not fill the chart. */
const LEAST_DECIBELS = 3;

/** Of the worst output; undefined without samples. */
const ratioOf = ({ report }: Attempt) => report.outputs?.[0]?.snr;

function describe({ method: { mode, bits, unsignedWeights, int8Products, precisions } }: Attempt): string {
  const raised = Object.keys(precisions).length;
  const form =
    mode === "weights"
      ? `${bits}-bit weights${int8Products ? ", 8-bit products" : ""}`
      : `${mode}${unsignedWeights ? ", unsigned" : ""}`;
  return `${form}${raised > 0 ? `, ${counted(raised, "layer")} spared` : ""}`;
}

function Scatter({ attempts, current }: { attempts: Attempt[]; current: Attempt | undefined }) {
  const points = attempts.flatMap((attempt, index) => {
    const ratio = ratioOf(attempt);
    return ratio !== undefined && Number.isFinite(ratio)
      ? [{ attempt, index, ratio, size: attempt.report.tensorBytes.after }]
      : [];
  });
  if (points.length < 2) return null;
  const placer = (numbers: number[], length: number, leastSpan: number) => (number: number) =>
    INSET +
    ((length - 2 * INSET) * (number - Math.min(...numbers))) /
      Math.max(leastSpan, Math.max(...numbers) - Math.min(...numbers));
  const x = placer(
    points.map(({ size }) => size),
    WIDTH,
    1,
  );
  const y = placer(
    points.map(({ ratio }) => -ratio),
    HEIGHT,
    LEAST_DECIBELS,
  );
  return (
    <figure>
      <svg className="scatter" role="img" aria-label="Size against error" viewBox={`0 0 ${WIDTH} ${HEIGHT}`}>
        {points.map(({ attempt, index, ratio, size }) => (
          <g
            key={index}
            className={attempt === current ? "current" : ""}
            transform={`translate(${x(size)} ${y(-ratio)})`}
          >
            <circle r={8} />
            <text y={3.5}>{index + 1}</text>
          </g>
        ))}
      </svg>
      <figcaption className="muted small">Smaller is to the left, and more exact is higher.</figcaption>
    </figure>
  );
}

interface AttemptChartProps {
  attempts: Attempt[];
  current: Attempt | undefined;
  onChoose: (attempt: Attempt) => unknown;
}

/** Size against error, for each attempt. A click goes back to one. */
export function AttemptChart({ attempts, current, onChoose }: AttemptChartProps) {
  return (
    <>
      <p className="muted small">In float, the tensors take {byteSize(attempts[0]?.report.tensorBytes.before ?? 0)}.</p>
      <ol aria-label="Attempts">
        {attempts.map((attempt, index) => {
          const ratio = ratioOf(attempt);
          return (
            <li key={index}>
              <button
                type="button"
                className="step row numbers"
                aria-current={attempt === current}
                onClick={once(() => attempt === current || onChoose(attempt))}
              >
                <span className="muted">{index + 1}</span>
                <span className="grow">{describe(attempt)}</span>
                <span className="whole">{byteSize(attempt.report.tensorBytes.after)}</span>
                <b className="whole">{ratio === undefined ? "no samples" : decibels(ratio)}</b>
              </button>
            </li>
          );
        })}
      </ol>
      <Scatter attempts={attempts} current={current} />
    </>
  );
}
