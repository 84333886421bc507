import { stepThroughMatches } from "../actions/navigation.js";
import { exactly } from "../format.js";
import { useDoc } from "../state/context.js";
import { updateDoc } from "../state/store.js";
import { IconButton } from "../widgets/Button.js";

/** Steps through the matches of the last search. */
export function MatchBar() {
  const doc = useDoc();
  if (!doc.search) return null;
  const { text, index, total } = doc.search;
  return (
    <div className="match-bar floating row" role="search">
      <b className="clip">{text}</b>
      <span className="muted numbers" role="status">
        {exactly(index + 1)} of {exactly(total)}
      </span>
      <IconButton
        repeats
        icon="less"
        label="Previous match"
        title="Previous (Shift+N)"
        onClick={() => stepThroughMatches(doc, -1)}
      />
      <IconButton repeats icon="more" label="Next match" title="Next (N)" onClick={() => stepThroughMatches(doc, 1)} />
      <IconButton icon="close" label="End the search" onClick={() => updateDoc(doc, { search: undefined })} />
    </div>
  );
}
