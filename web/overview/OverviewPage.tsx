import type { ModelCosts, ModelInfo } from "onnxsmith";
import { byteSize, counted, exactly, roughly } from "../format.js";
import { useLoaded, type Loader } from "../state/queries.js";
import { BarChart } from "./BarChart.js";

const loadCosts: Loader<ModelInfo> = (model, options) => model.info({ statistics: false, costs: true }, options);

function caveats({ symbols, incompleteNodes }: ModelCosts): string {
  const sizes = symbols.map(({ name, size }) => `${name} = ${size}`).join(", ");
  const unknown = `The costs of ${counted(incompleteNodes, "node")} are not fully known, so the totals are lower bounds.`;
  return [sizes && `Costs are for ${sizes}.`, incompleteNodes > 0 && unknown].filter(Boolean).join(" ");
}

export function OverviewPage() {
  const { data: info, error } = useLoaded("Counting costs", loadCosts);
  if (!info?.costs) return <p className="overview error">{error}</p>;
  const totals = {
    Nodes: exactly(info.totalNodeCount),
    Parameters: roughly(info.parameterCount),
    Weights: byteSize(info.parameterBytes),
    "Multiply-accumulates": roughly(info.costs.macs),
    "Peak activations": byteSize(info.costs.peakActivationBytes),
  };
  const byOperator = (field: "count" | "parameters" | "macs" | "activationBytes") =>
    info.operators.map((row) => ({ label: row.opType, amount: row[field] }));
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
      <BarChart title="Parameters by operator" bars={byOperator("parameters")} format={roughly} />
      <BarChart title="Multiply-accumulates by operator" bars={byOperator("macs")} format={roughly} />
      <BarChart title="Nodes by operator" bars={byOperator("count")} format={exactly} />
      <BarChart title="Activation bytes by operator" bars={byOperator("activationBytes")} format={byteSize} />
      <p className="muted">{caveats(info.costs)}</p>
    </div>
  );
}
