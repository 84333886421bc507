import { showGraph } from "../actions/navigation.js";
import { counted } from "../format.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { ListPicker } from "../widgets/Picker.js";

export function ScopePicker() {
  const doc = useDoc();
  const { data } = useQuery("viewGraphs", {});
  const choices = data?.graphs.map(({ graph, description, nodeCount }) => ({
    title: description,
    tag: counted(nodeCount, "node"),
    choose: () => showGraph(doc, graph),
  }));
  return <ListPicker title="Go to a subgraph or function" choices={choices} />;
}
