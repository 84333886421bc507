// The costs that the tables and the overview show, and the sizes that they hold for.
import type { ModelCosts, ModelInfo } from "onnxsmith";
import { useCallback } from "react";
import { counted } from "../format.js";
import { useDoc, useInfo, type Loaded } from "../state/context.js";
import { DocState } from "../state/doc-state.js";
import { useLoaded, type Loader } from "../state/queries.js";

const typedSizes = new DocState<Record<string, string>>({});

export function useCosts(perNode: boolean): Loaded<ModelInfo> {
  const inputs = useInfo().data?.inputs ?? [];
  const isUsable = ([name, text]: [string, string]) =>
    /^\d+$/.test(text) && inputs.some(({ shape }) => shape?.includes(name));
  const sizes = JSON.stringify(Object.fromEntries(Object.entries(typedSizes.of(useDoc())).filter(isUsable)));
  const load = useCallback<Loader<ModelInfo>>(
    (model, options) =>
      model.info(
        { statistics: false, costs: true, perNode, symbols: JSON.parse(sizes) as Record<string, string> },
        options,
      ),
    [perNode, sizes],
  );
  return useLoaded("Counting costs", load);
}

export const atLeast = (complete: boolean | undefined, figure: string) => (complete === false ? `≥ ${figure}` : figure);

export function CostBasis({ costs: { symbols, incompleteNodes } }: { costs: ModelCosts }) {
  const doc = useDoc();
  const typed = typedSizes.of(doc);
  return (
    <div className="cost-basis row flowing" role="note">
      <span className="muted">
        Costs are for one run {symbols.length > 0 ? "with" : "at the inputs' declared sizes."}
      </span>
      {symbols.map(({ name, size }) => (
        <label key={name} className="row">
          {name} =
          <input
            type="number"
            min={0}
            placeholder={String(size)}
            value={typed[name] ?? ""}
            onChange={({ target }) => typedSizes.update(doc, { [name]: target.value })}
          />
        </label>
      ))}
      {incompleteNodes > 0 && (
        <span className="warning">
          {counted(incompleteNodes, "node")} could not be counted in full. A figure with ≥ may be far too low.
        </span>
      )}
    </div>
  );
}
