import type { ConstantStatistics } from "onnxsmith";
import { exactly, measure } from "../format.js";
import { Fact } from "../widgets/Section.js";

export type Figures = Omit<ConstantStatistics, "name" | "dtype" | "shape" | "histogram">;

/** What is not finite comes first, since the other figures leave it out. */
export function Summary({ figures }: { figures: Figures }) {
  const { min, max, mean, standardDeviation, zeros, nans, infinities, elementCount } = figures;
  const rest = nans + infinities > 0 && <span className="muted"> (of the rest)</span>;
  const count = (name: string, amount: number) =>
    amount > 0 && (
      <Fact name={name}>
        <span className="error">
          {exactly(amount)} of {exactly(elementCount)}
        </span>
      </Fact>
    );
  return (
    <dl className="facts numbers">
      {count("NaN", nans)}
      {count("Infinite", infinities)}
      <Fact name="Range">
        {measure(min)} to {measure(max)}
        {rest}
      </Fact>
      <Fact name="Mean">
        {measure(mean)} <span className="muted">± {measure(standardDeviation)}</span>
        {rest}
      </Fact>
      <Fact name="Zeros">{measure((100 * zeros) / elementCount)}%</Fact>
    </dl>
  );
}
