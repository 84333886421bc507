import { replayOnNewFiles } from "../actions/reopen.js";
import { chooseFiles } from "../files/choose.js";
import { dismiss } from "../state/notices.js";
import { activeIn, useStore, type Notice } from "../state/store.js";
import { Button, IconButton } from "../widgets/Button.js";
import { Icon } from "../widgets/Icon.js";

const MOST_LINES = 4;

/** The oldest task, since the others wait for it. */
export function Tasks() {
  const task = useStore((state) => state.tasks[0]);
  if (!task) return null;
  return (
    <div className="message row">
      <div className="grow">
        <p className="clip">{task.title}</p>
        <progress aria-label={task.title} value={task.fraction} />
      </div>
      <Button onClick={task.cancel}>Cancel</Button>
    </div>
  );
}

function NoticeCard({ notice: { id, tone, title, lines } }: { notice: Notice }) {
  const text = (some: readonly string[]) => <p className="muted wrap">{some.join("\n")}</p>;
  return (
    <div className="message row" role={tone === "error" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "check" : "alert"} className={tone} />
      <div className="grow">
        <b className="wrap">{title}</b>
        {text(lines.slice(0, MOST_LINES))}
        {lines.length > MOST_LINES && (
          <details>
            <summary className="muted">{lines.length - MOST_LINES} more</summary>
            {text(lines.slice(MOST_LINES))}
          </details>
        )}
      </div>
      <IconButton icon="close" label="Dismiss" onClick={() => dismiss(id)} />
    </div>
  );
}

function SourceChanged() {
  const doc = useStore(activeIn);
  if (!doc?.sourceChanged) return null;
  return (
    <div className="message row" role="alert">
      <Icon name="alert" className="warning" />
      <p className="grow wrap">
        <b>{doc.name} has changed on disk.</b> Choose it again, with any data files, and your edits are replayed on it.
      </p>
      <Button look="primary" onClick={async () => replayOnNewFiles(doc, await chooseFiles({ multiple: true }))}>
        Choose again
      </Button>
    </div>
  );
}

export function Messages() {
  const notices = useStore((state) => state.notices);
  return (
    <div className="messages stack">
      {notices.map((notice) => (
        <NoticeCard key={notice.id} notice={notice} />
      ))}
      <SourceChanged />
      <Tasks />
    </div>
  );
}
