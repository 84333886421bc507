import { bypassSelection, deleteSelection, extractSelection } from "../actions/graph-edits.js";
import { revealValue } from "../actions/navigation.js";
import { openPatternDialog } from "../dialogs/on-demand.js";
import { counted, exactly } from "../format.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { Button, Link } from "../widgets/Button.js";
import { Section } from "../widgets/Section.js";

const MOST_NAMES = 30;

function Boundary({ title, names = [] }: { title: string; names?: string[] }) {
  const doc = useDoc();
  const graph = doc.picture?.view.graph;
  return (
    <Section title={title}>
      {names.slice(0, MOST_NAMES).map((name) => (
        <Link key={name} text={name} onClick={() => revealValue(doc, name, graph)} />
      ))}
      {names.length > MOST_NAMES && <p className="muted">and {exactly(names.length - MOST_NAMES)} more</p>}
    </Section>
  );
}

export function RegionInspector({ ids }: { ids: number[] }) {
  const doc = useDoc();
  const { data: region } = useQuery("describeRegion", { ids });
  return (
    <>
      <Section>
        <h2>{counted(region?.references.length ?? ids.length, "node")}</h2>
        <p className="muted">Hold Shift and click or drag to change the selection.</p>
        <div className="row flowing">
          <Button look="primary" title="Keep only these nodes (E)" onClick={() => extractSelection(doc)}>
            Extract
          </Button>
          <Button icon="bypass" onClick={() => bypassSelection(doc)}>
            Bypass
          </Button>
          <Button icon="trash" onClick={() => deleteSelection(doc)}>
            Delete
          </Button>
          <Button onClick={() => openPatternDialog(doc)}>Replace everywhere…</Button>
        </div>
      </Section>
      <Boundary title="Entering" names={region?.inputs} />
      <Boundary title="Leaving" names={region?.outputs} />
    </>
  );
}
