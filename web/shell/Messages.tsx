import { replayOnNewFiles } from "../actions/reopen.js";
import { chooseFiles } from "../files/choose.js";
import { useAfterPaint } from "../state/after-paint.js";
import { dismiss } from "../state/notices.js";
import { activeIn, useStore, type Doc, type Notice } from "../state/store.js";
import { Button, IconButton } from "../widgets/Button.js";
import { Icon } from "../widgets/Icon.js";
import { onDemand } from "../widgets/on-demand.js";
import { Tasks } from "../widgets/Tasks.js";

const MOST_LINES = 4;

const KeptOffer = onDemand(async () => (await import("./KeptOffers.js")).KeptOffer);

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

function SourceChanged({ doc }: { doc: Doc }) {
  const isMade = doc.source.origin === "made";
  return (
    <div className="message row" role="alert">
      <Icon name="alert" className="warning" />
      {isMade ? (
        <p className="grow wrap">
          <b>A file that {doc.title} was made from has changed on disk.</b> Make it again from the new file. History
          exports the edits that came after.
        </p>
      ) : (
        <>
          <p className="grow wrap">
            <b>{doc.title} has changed on disk, or can no longer be read.</b> Choose it again, with any data files, and
            it gets the edits that it lacks.
          </p>
          <Button look="primary" onClick={async () => replayOnNewFiles(doc, await chooseFiles({ multiple: true }))}>
            Choose again
          </Button>
        </>
      )}
    </div>
  );
}

export function Messages() {
  const notices = useStore((state) => state.notices);
  const doc = useStore(activeIn);
  const painted = useAfterPaint(doc?.picture !== undefined);
  return (
    <div className="messages stack">
      {notices.map((notice) => (
        <NoticeCard key={notice.id} notice={notice} />
      ))}
      {painted && doc?.history.entries.length === 0 && <KeptOffer key={doc.id} doc={doc} />}
      {doc?.sourceChanged && <SourceChanged doc={doc} />}
      <Tasks />
    </div>
  );
}
