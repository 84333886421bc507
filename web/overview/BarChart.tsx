import { Fragment } from "react";
import { atLeast } from "./costs.js";

const MOST_BARS = 10;

interface BarChartProps {
  title: string;
  bars: { label: string; amount: number | undefined; complete?: boolean }[];
  format: (amount: number) => string;
}

/** The largest amounts, and the rest as one bar. Nothing if all are zero. */
export function BarChart({ title, bars, format }: BarChartProps) {
  const sorted = bars
    .map(({ label, amount = 0, complete = true }) => ({ label, amount, complete }))
    .filter(({ amount }) => amount > 0)
    .sort((a, b) => b.amount - a.amount);
  if (sorted.length === 0) return null;
  const rest = sorted.length > MOST_BARS ? sorted.splice(MOST_BARS - 1) : [];
  if (rest.length > 0) {
    sorted.push({
      label: `${rest.length} others`,
      amount: rest.reduce((sum, { amount }) => sum + amount, 0),
      complete: rest.every(({ complete }) => complete),
    });
  }
  const largest = Math.max(...sorted.map(({ amount }) => amount));
  return (
    <figure className="chart">
      <figcaption>{title}</figcaption>
      <dl>
        {sorted.map(({ label, amount, complete }, index) => (
          <Fragment key={index}>
            <dt className="clip" title={label}>
              {label}
            </dt>
            <dd className="bar" aria-hidden style={{ width: `${(100 * amount) / largest}%` }} />
            <dd className="right numbers muted">{atLeast(complete, format(amount))}</dd>
          </Fragment>
        ))}
      </dl>
    </figure>
  );
}
