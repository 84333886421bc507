import { byteSize, exactly, roughly } from "../format.js";
import { BarChart } from "./BarChart.js";
import { atLeast, CostBasis, useCosts } from "./costs.js";

export function OverviewPage() {
  const { data: info, error } = useCosts(false);
  if (!info?.costs) return <p className="overview error">{error}</p>;
  const complete = info.costs.incompleteNodes === 0;
  const totals = {
    Nodes: exactly(info.totalNodeCount),
    Parameters: roughly(info.parameterCount),
    Weights: byteSize(info.parameterBytes),
    "Multiply-accumulates": atLeast(complete, roughly(info.costs.macs)),
    "Peak activations": atLeast(complete, byteSize(info.costs.peakActivationBytes)),
  };
  const byOperator = (field: "count" | "parameters" | "macs" | "activationBytes") =>
    info.operators.map((row) => ({
      label: row.opType,
      amount: row[field],
      complete: field === "count" || field === "parameters" || row.complete,
    }));
  return (
    <div className="overview">
      <dl className="totals">
        {Object.entries(totals).map(([name, figure]) => (
          <div key={name}>
            <dt className="muted">{name}</dt>
            <dd>{figure}</dd>
          </div>
        ))}
      </dl>
      <CostBasis costs={info.costs} />
      <BarChart title="Parameters by operator" bars={byOperator("parameters")} format={roughly} />
      <BarChart title="Multiply-accumulates by operator" bars={byOperator("macs")} format={roughly} />
      <BarChart title="Nodes by operator" bars={byOperator("count")} format={exactly} />
      <BarChart title="Activation bytes by operator" bars={byOperator("activationBytes")} format={byteSize} />
    </div>
  );
}
