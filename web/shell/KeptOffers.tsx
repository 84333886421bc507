// Offers to replay the edits that an earlier visit left behind.
import { useEffect, useState } from "react";
import { openAmong } from "../actions/open.js";
import { resume } from "../actions/reopen.js";
import { flatten } from "../files/attachments.js";
import { chooseFiles } from "../files/choose.js";
import { downloadWithFiles, recipeText } from "../files/edit-scripts.js";
import { sortFiles } from "../files/sort-files.js";
import { identityOf } from "../files/source.js";
import { counted, stemOf } from "../format.js";
import { forgetEdits, keptEdits, type KeptEdits } from "../state/kept-edits.js";
import { useStore, type Doc } from "../state/store.js";
import { attempt, reported } from "../state/tasks.js";
import { Button } from "../widgets/Button.js";
import { Icon } from "../widgets/Icon.js";

const MOST_LISTED = 3;

/** Those of documents that are not open here, and a function that discards one. */
function useKeptEdits() {
  const docs = useStore((state) => state.docs);
  const [kept, setKept] = useState<KeptEdits[]>([]);
  useEffect(() => void keptEdits().then(setKept), []);
  function discard(one: KeptEdits) {
    setKept(kept.filter((other) => other !== one));
    return forgetEdits(one);
  }
  return [kept.filter(({ id }) => !docs.some((doc) => doc.id === id)), discard] as const;
}

const summaryOf = ({ edits, heldCount, time }: KeptEdits) =>
  `${counted(edits.length - heldCount, "edit")} from ${new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`;

async function chooseAndResume(kept: KeptEdits): Promise<void> {
  const files = await chooseFiles({ multiple: true });
  const model = (await sortFiles(files)).models[0] ?? files[0];
  const doc = model && (await openAmong(model, files));
  if (doc) await resume(doc, kept, identityOf(doc.source) === kept.identity);
}

function saveRecipe({ name, edits, heldCount }: KeptEdits) {
  const { steps, files } = flatten(edits.slice(heldCount));
  const recipe = new File([recipeText({ version: 1, steps })], `${stemOf(name)}.recipe.json`);
  return attempt(undefined, "Downloading", (options) => downloadWithFiles(recipe, files, options));
}

/** For the page that has no model yet. */
export function KeptList() {
  const [kept, discard] = useKeptEdits();
  if (kept.length === 0) return null;
  return (
    <section className="kept stack" aria-label="Edits from earlier visits">
      {kept.slice(0, MOST_LISTED).map((one) => (
        <div key={one.id} className="entry row">
          <p className="grow wrap">
            <b>{one.name}</b> <span className="muted">has {summaryOf(one)}</span>
          </p>
          <Button onClick={() => reported(undefined, "Reading the files", chooseAndResume(one))}>
            Replay on a file
          </Button>
          <Button look="quiet" onClick={() => saveRecipe(one)}>
            Save the recipe
          </Button>
          <Button look="quiet" onClick={() => discard(one)}>
            Discard
          </Button>
        </div>
      ))}
    </section>
  );
}

/** For a model that was edited before, as long as it has no new edits. */
export function KeptOffer({ doc }: { doc: Doc }) {
  const [kept, discard] = useKeptEdits();
  const own = kept.find(({ identity }) => identity === identityOf(doc.source));
  if (!own) return null;
  return (
    <div className="message row" role="status">
      <Icon name="undo" />
      <p className="grow wrap">
        <b>{doc.name}</b> has {summaryOf(own)}.
      </p>
      <Button look="primary" onClick={() => resume(doc, own, true)}>
        Replay
      </Button>
      <Button onClick={() => discard(own)}>Discard</Button>
    </div>
  );
}
