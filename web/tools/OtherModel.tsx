import { useState } from "react";
import { chooseAndOpen } from "../actions/open.js";
import { useDoc } from "../state/context.js";
import { useStore } from "../state/store.js";
import { IconButton } from "../widgets/Button.js";
import { Field } from "../widgets/Field.js";

const ORIGINAL = "original";

/**
 * A field that chooses a second open model; one that is opened meanwhile is chosen at once. With `orOriginal`, a model
 * that has edits may be set against what it was before them, and then `other` is undefined though `isChosen`.
 */
export function useOtherModel(label: string, orOriginal: boolean) {
  const doc = useDoc();
  const docs = useStore((state) => state.docs);
  const others = docs.filter(({ id }) => id !== doc.id);
  const [choice, setChoice] = useState<{ id?: string; known: string[] }>({ known: docs.map(({ id }) => id) });
  const hasOriginal = orOriginal && doc.recipe.steps.length > 0;
  const neighbour = docs[docs.findIndex(({ id }) => id === doc.id) + 1] ?? others.at(-1);
  const arrived = others.findLast(({ id }) => !choice.known.includes(id));
  const chosenId = arrived?.id ?? choice.id ?? (hasOriginal ? ORIGINAL : neighbour?.id);
  const other = others.find(({ id }) => id === chosenId);
  const isChosen = other !== undefined || (hasOriginal && chosenId === ORIGINAL);
  const help = `${orOriginal && !hasOriginal ? "This model has no edits. " : ""}Drop another model on the page to add it.`;
  const field = (
    <Field label={label} help={help}>
      {(id) => (
        <div className="row">
          <select
            id={id}
            value={isChosen ? chosenId : ""}
            onChange={({ target }) => setChoice({ id: target.value, known: docs.map((each) => each.id) })}
          >
            {!isChosen && <option value="">None chosen</option>}
            {hasOriginal && <option value={ORIGINAL}>This model before its edits</option>}
            {others.map((each) => (
              <option key={each.id} value={each.id}>
                {each.title}
              </option>
            ))}
          </select>
          <IconButton icon="folder" label="Open another model" onClick={() => chooseAndOpen(doc)} />
        </div>
      )}
    </Field>
  );
  return { other, isChosen, field };
}
