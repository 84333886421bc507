import { useDoc } from "../state/context.js";
import { setState, showPanel, useStore, type Page } from "../state/store.js";
import { Button } from "../widgets/Button.js";
import type { IconName } from "../widgets/Icon.js";
import { Tabs, type Tab } from "../widgets/Tabs.js";
import { commands, type CommandName } from "./commands.js";
import { hintOf } from "./keys.js";

const PAGES: Tab<Page>[] = [
  { id: "graph", title: "Graph" },
  { id: "tables", title: "Tables" },
  { id: "overview", title: "Overview" },
];

const TOOLS: { name: CommandName; label: string; icon: IconName; hasPanel?: boolean }[] = [
  { name: "addNode", label: "Add node", icon: "add" },
  { name: "clean", label: "Clean", icon: "clean" },
  { name: "simplify", label: "Simplify", icon: "simplify" },
  { name: "quantize", label: "Quantize", icon: "quantize", hasPanel: true },
  { name: "transformer", label: "Transformer", icon: "transformer", hasPanel: true },
  { name: "split", label: "Split", icon: "split", hasPanel: true },
  { name: "merge", label: "Merge", icon: "merge", hasPanel: true },
  { name: "run", label: "Run", icon: "run", hasPanel: true },
  { name: "verify", label: "Verify", icon: "verify", hasPanel: true },
  { name: "compare", label: "Compare", icon: "compare", hasPanel: true },
  { name: "palette", label: "More…", icon: "command" },
];

export function ToolBar() {
  const doc = useDoc();
  const page = useStore((state) => state.page);
  const panel = useStore((state) => state.panel);
  return (
    <div className="tool-bar row">
      <Tabs label="Views" tabs={PAGES} current={page} onChange={(next) => setState({ page: next })} />
      <div className="grow" />
      {TOOLS.map(({ name, label, icon, hasPanel }) => (
        <Button
          key={name}
          look="quiet"
          icon={icon}
          title={hintOf(commands[name])}
          aria-label={label}
          aria-pressed={hasPanel && panel === name}
          onClick={() => (panel === name ? showPanel("inspector") : commands[name].run(doc))}
        >
          {label}
        </Button>
      ))}
    </div>
  );
}
