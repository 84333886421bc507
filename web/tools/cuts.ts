import { getState, setState, showPanel } from "../state/store.js";

/** Marks a value to split at, or unmarks it. */
export function toggleCut(name: string): void {
  showPanel("split");
  const { cuts } = getState();
  setState({ cuts: cuts.includes(name) ? cuts.filter((cut) => cut !== name) : [...cuts, name] });
}
