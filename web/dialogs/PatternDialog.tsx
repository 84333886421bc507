import { useState } from "react";
import { applyEdit } from "../actions/edit.js";
import { keptSelection, select } from "../actions/navigation.js";
import { counted } from "../format.js";
import { useDoc } from "../state/context.js";
import { useQuery } from "../state/queries.js";
import { inTurn } from "../state/turns.js";
import { Button } from "../widgets/Button.js";
import { Field } from "../widgets/Field.js";
import { messageOf } from "../wording.js";
import { FormDialog } from "./FormDialog.js";

const MOST_ROWS = 12;
const MOST_NEAR_MISSES = 5;

const EXAMPLE = "pattern (x) => (y) {\n  t = Sigmoid(x)\n  y = Mul(t, x)\n}\n";

function PatternForm({ initial, failure }: { initial: string; failure: string | undefined }) {
  const doc = useDoc();
  const [texts, setTexts] = useState({ find: initial, with: initial });
  const [preview, setPreview] = useState<string>();
  const files = () => ({ find: new File([texts.find], "find.onnxtxt"), with: new File([texts.with], "with.onnxtxt") });

  async function countMatches() {
    const counting = inTurn(doc, "Looking for the pattern", async ({ model }, options) => {
      const copy = await model.copy(options);
      const { matches, nearMisses } = await copy.replacePattern(files(), options).finally(() => copy.close());
      const reasons = nearMisses.slice(0, MOST_NEAR_MISSES).map(({ reason }) => `Nearly: ${reason}`);
      return [`It matches in ${counted(matches.length, "place")}.`, ...reasons].join("\n");
    });
    setPreview(await counting.catch(messageOf));
  }

  async function replace(close: () => void) {
    await applyEdit(doc, "replacePattern", files());
    close();
    if (keptSelection(doc)) select(doc, undefined);
  }

  const field = (name: keyof typeof texts, label: string, help: string) => (
    <Field label={label} help={help}>
      {(id) => (
        <textarea
          id={id}
          rows={texts[name].split("\n", MOST_ROWS).length}
          value={texts[name]}
          onChange={({ target }) => {
            setTexts({ ...texts, [name]: target.value });
            setPreview(undefined);
          }}
        />
      )}
    </Field>
  );
  return (
    <FormDialog title="Replace a pattern everywhere" action="Replace" onSubmit={replace} failure={failure}>
      {field("find", "Find", 'An input stands for any value, "0.5" for a constant, and alpha = @a for any attribute.')}
      {field("with", "Put in its place", "Inputs and outputs pair by position. Verify shows whether the results stay.")}
      <div className="row">
        <Button onClick={countMatches}>Count the matches</Button>
        <p className="wrap" role="status">
          {preview}
        </p>
      </div>
    </FormDialog>
  );
}

/** The selected nodes, if there are any, are the graph to find. */
export function PatternDialog() {
  const [{ selection }] = useState(useDoc());
  const { data, error, loading } = useQuery(
    "patternText",
    selection?.kind === "nodes" ? { ids: selection.ids } : undefined,
  );
  return loading && !data && !error ? null : <PatternForm initial={data?.text ?? EXAMPLE} failure={error} />;
}
