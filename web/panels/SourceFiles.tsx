import { giveDataFiles } from "../actions/reopen.js";
import { chooseFiles } from "../files/choose.js";
import { counted } from "../format.js";
import { useDoc } from "../state/context.js";
import { reported } from "../state/tasks.js";
import { Button } from "../widgets/Button.js";
import { Section } from "../widgets/Section.js";

const MOST_FILES = 8;

/** What the model was made from, and the ways to choose otherwise. */
export function SourceFiles() {
  const doc = useDoc();
  const { frozenGraph } = doc.source;
  const locations = doc.model.dataFiles;
  const choose = async (location?: string) => giveDataFiles(doc, await chooseFiles({ multiple: true }), location);
  const convertAgain = async (file: File) => (await import("../dialogs/TensorFlowDialog.js")).askHowToConvert(file);
  return (
    <>
      {frozenGraph && (
        <Section title="From TensorFlow">
          <Button onClick={() => reported(doc, "Converting", convertAgain(frozenGraph))}>
            Choose inputs, outputs and shapes
          </Button>
        </Section>
      )}
      {locations.length > 0 && (
        <Section title="Data files">
          {(locations.length > MOST_FILES ? [undefined] : locations).map((location) => (
            <div key={location} className="row spread">
              <span className="clip" title={location}>
                {location ?? counted(locations.length, "file")}
              </span>
              <Button aria-label={`Choose ${location ?? "data files"}`} onClick={() => choose(location)}>
                Choose
              </Button>
            </div>
          ))}
        </Section>
      )}
    </>
  );
}
