import { useEffect, useRef } from "react";
import { activate, closeDoc, isUnsaved } from "../actions/documents.js";
import { activeIn, useStore, type Doc } from "../state/store.js";
import { Button, IconButton, once } from "../widgets/Button.js";
import { Icon, type IconName } from "../widgets/Icon.js";
import { commands, runCommand } from "./commands.js";
import { hintOf, type Command } from "./keys.js";
import { Logo } from "./Logo.js";

function CommandButton({ command, ...rest }: { command: Command; icon: IconName; disabled?: boolean }) {
  const doc = useStore(activeIn);
  const { title, repeats } = command;
  return (
    <IconButton
      label={title}
      title={hintOf(command)}
      repeats={repeats}
      onClick={() => runCommand(command, doc)}
      {...rest}
    />
  );
}

function DocumentTab({ doc, active }: { doc: Doc; active: boolean }) {
  const ref = useRef<HTMLLIElement>(null);
  // Names often differ only in a last number, so that is never cut.
  const [, stem, before = "", ending, after = ""] =
    /^(.*?)((?<!\d)\d{1,3})?(\.onnx)?( \(\d+\))?$/is.exec(doc.title) ?? [];
  useEffect(() => {
    if (active) ref.current?.scrollIntoView({ inline: "nearest", block: "nearest" });
  }, [active]);
  return (
    <li ref={ref} className="document row">
      <button
        type="button"
        className="row"
        title={doc.title}
        aria-label={isUnsaved(doc) ? `${doc.title} •` : doc.title}
        aria-current={active}
        onClick={() => activate(doc)}
      >
        <span className="clip">{stem}</span>
        {before}
        <span className="ending">{ending}</span>
        {after}
        {isUnsaved(doc) && <span title="Not downloaded yet">•</span>}
      </button>
      <button type="button" aria-label={`Close ${doc.title}`} onClick={once(() => closeDoc(doc))}>
        <Icon name="close" />
      </button>
    </li>
  );
}

export function TopBar() {
  const docs = useStore((state) => state.docs);
  const active = useStore(activeIn);
  return (
    <header className="top-bar row">
      <div className="brand row">
        <Logo size={22} />
        <span>onnxsmith</span>
      </div>
      <ul className="documents row" aria-label="Open models">
        {docs.map((doc) => (
          <DocumentTab key={doc.id} doc={doc} active={doc === active} />
        ))}
      </ul>
      {active && <CommandButton icon="add" command={commands.open} />}
      <div className="grow" />
      {active && (
        <>
          <button
            type="button"
            className="button search-button"
            aria-label={commands.search.title}
            onClick={() => void commands.search.run(active)}
          >
            <Icon name="search" />
            <span className="grow clip">{commands.search.title}</span>
            <kbd>/</kbd>
          </button>
          <CommandButton icon="undo" command={commands.undo} disabled={active.history.position === 0} />
          <CommandButton
            icon="redo"
            command={commands.redo}
            disabled={active.history.position === active.history.entries.length}
          />
          <Button
            look="primary"
            icon="download"
            title={hintOf(commands.download)}
            onClick={() => commands.download.run(active)}
          >
            Download
          </Button>
          <CommandButton icon="more" command={commands.downloadAs} />
        </>
      )}
      <CommandButton icon="theme" command={commands.theme} />
      <CommandButton icon="help" command={commands.help} />
    </header>
  );
}
