import { openExample } from "../actions/open-model.js";
import { chooseAndOpen } from "../actions/open.js";
import { Button } from "../widgets/Button.js";
import { Icon, type IconName } from "../widgets/Icon.js";
import { onDemand } from "../widgets/on-demand.js";
import { Logo } from "./Logo.js";

const KeptList = onDemand(async () => (await import("./KeptOffers.js")).KeptList);

const ABILITIES: { icon: IconName; title: string; text: string }[] = [
  { icon: "graph", title: "See", text: "The graph, its shapes and its weights, even in huge models." },
  { icon: "edit", title: "Edit", text: "Make the batch dynamic, rewire, simplify, split and merge, with undo." },
  {
    icon: "verify",
    title: "Verify",
    text: "Run it on a photo or a sound, compare before and after, and export the edits as a recipe.",
  },
];

export function Welcome() {
  return (
    <main className="welcome">
      <header className="stack">
        <h1>Edit ONNX models in your browser</h1>
        <p className="muted">No Python and no server. Your files never leave this computer.</p>
      </header>
      <div className="drop-zone stack">
        <Logo size={44} />
        <div>
          <h2>Drop a model here</h2>
          <p className="muted">An .onnx file with its data files, a folder, or a frozen TensorFlow .pb</p>
        </div>
        <div className="row flowing">
          <Button look="primary" icon="file" onClick={() => chooseAndOpen(undefined)}>
            Open files
          </Button>
          <Button icon="folder" onClick={() => chooseAndOpen(undefined, { webkitdirectory: true })}>
            Open a folder
          </Button>
          <Button onClick={openExample}>Try an example</Button>
        </div>
      </div>
      <KeptList />
      <ul>
        {ABILITIES.map(({ icon, title, text }) => (
          <li key={title} className="stack">
            <b className="row">
              <Icon name={icon} />
              {title}
            </b>
            <p className="muted">{text}</p>
          </li>
        ))}
      </ul>
    </main>
  );
}
