import { activate, closeDoc, isUnsaved } from "../actions/documents.js";
import { activeIn, useStore, type Doc } from "../state/store.js";
import { Button, IconButton } from "../widgets/Button.js";
import { Icon, type IconName } from "../widgets/Icon.js";
import { commands, keysText, type Command } from "./commands.js";
import { Logo } from "./Logo.js";

export const hintOf = ({ title, keys }: Command) => (keys ? `${title} (${keysText(keys[0])})` : title);

function CommandButton({ command, ...rest }: { command: Command; icon: IconName; disabled?: boolean }) {
  return <IconButton label={command.title} title={hintOf(command)} onClick={command.run} {...rest} />;
}

function DocumentTab({ doc, active }: { doc: Doc; active: boolean }) {
  return (
    <li className="document row">
      <button type="button" className="clip" title={doc.name} aria-current={active} onClick={() => activate(doc.id)}>
        {doc.name}
        {isUnsaved(doc) && <span title="Not downloaded yet"> •</span>}
      </button>
      <button type="button" aria-label={`Close ${doc.name}`} onClick={() => closeDoc(doc)}>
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
        onnxsmith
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
          <button type="button" className="button search-button" onClick={() => void commands.search.run()}>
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
          <Button look="primary" icon="download" title={hintOf(commands.download)} onClick={commands.download.run}>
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
