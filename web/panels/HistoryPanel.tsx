import { travelTo } from "../actions/edit.js";
import { chooseAndOpen } from "../actions/open.js";
import { ExportEditsDialog } from "../dialogs/ExportEditsDialog.js";
import { counted } from "../format.js";
import { useDoc } from "../state/context.js";
import { openDialog } from "../state/store.js";
import { Button } from "../widgets/Button.js";
import { Section } from "../widgets/Section.js";
import { inPageWords, titleOf } from "../wording.js";

const MOST_CHANGES = 3;

export function HistoryPanel() {
  const doc = useDoc();
  const { name, history, recipe } = doc;
  const states = [
    { title: "Opened", changes: [name] },
    ...history.entries.map(({ steps, changes }) => ({
      title: steps.length === 1 && steps[0] ? titleOf(steps[0].op) : `A recipe of ${counted(steps.length, "step")}`,
      changes: changes.map(inPageWords),
    })),
  ];
  return (
    <>
      <Section>
        <div className="row flowing">
          <Button
            icon="download"
            disabled={recipe.steps.length === 0}
            onClick={() => openDialog(doc, <ExportEditsDialog />)}
          >
            Export the edits
          </Button>
          <Button icon="file" title="Or drop one on the page" onClick={() => chooseAndOpen(doc)}>
            Replay a recipe
          </Button>
        </div>
      </Section>
      <Section>
        <ol aria-label="History">
          {states.map(({ title, changes }, position) => (
            <li key={position}>
              <button
                type="button"
                className={`step row ${position > history.position ? "undone" : ""}`}
                aria-current={position === history.position}
                onClick={() => void travelTo(doc, () => position)}
              >
                <span className="muted numbers">{position}</span>
                <span className="grow wrap">
                  <b>{title}</b>
                  <span className="muted small">
                    {changes.slice(0, MOST_CHANGES).map((change) => `\n${change}`)}
                    {changes.length > MOST_CHANGES && `\nand ${changes.length - MOST_CHANGES} more`}
                  </span>
                </span>
              </button>
            </li>
          ))}
        </ol>
      </Section>
    </>
  );
}
