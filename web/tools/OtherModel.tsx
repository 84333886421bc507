import { useState } from "react";
import { chooseAndOpen } from "../actions/open.js";
import { useDoc } from "../state/context.js";
import { useStore, type Doc } from "../state/store.js";
import { IconButton } from "../widgets/Button.js";
import { Field } from "../widgets/Field.js";

const ORIGINAL = 0;

/**
 * A field that chooses a second open model; one that is opened meanwhile is chosen at once. With `orOriginal` it starts
 * at none, which stands for this model before its edits.
 */
export function useOtherModel(label: string, orOriginal: boolean) {
  const doc = useDoc();
  const others = useStore((state) => state.docs).filter(({ id }) => id !== doc.id);
  const newest = others.at(-1)?.id ?? ORIGINAL;
  const following = others.find(({ id }) => id > doc.id)?.id ?? newest;
  const [choice, setChoice] = useState({ id: orOriginal ? ORIGINAL : following, newest });
  const chosenId = newest > choice.newest ? newest : choice.id;
  const other: Doc | undefined = others.find(({ id }) => id === chosenId);
  const field = (
    <Field label={label} help="Drop another model on the page to add it.">
      {(id) => (
        <div className="row">
          <select
            id={id}
            value={other?.id ?? ORIGINAL}
            onChange={({ target }) => setChoice({ id: Number(target.value), newest })}
          >
            <option value={ORIGINAL}>{orOriginal ? "This model before its edits" : "None chosen"}</option>
            {others.map((each) => (
              <option key={each.id} value={each.id}>
                {each.name}
              </option>
            ))}
          </select>
          <IconButton icon="folder" label="Open another model" onClick={() => chooseAndOpen()} />
        </div>
      )}
    </Field>
  );
  return { other, field };
}
