import { useDoc, useInfo } from "../state/context.js";
import { showPanel, useStore, type Panel } from "../state/store.js";
import { ComparePanel } from "../tools/ComparePanel.js";
import { MergePanel } from "../tools/MergePanel.js";
import { SplitPanel } from "../tools/SplitPanel.js";
import { VerifyPanel } from "../tools/VerifyPanel.js";
import { inWords } from "../format.js";
import { IconButton } from "../widgets/Button.js";
import { Tabs, type Tab } from "../widgets/Tabs.js";
import { HistoryPanel } from "./HistoryPanel.js";
import { Inspector } from "./Inspector.js";
import { ProblemsPanel } from "./ProblemsPanel.js";

const PANELS = {
  inspector: Inspector,
  problems: ProblemsPanel,
  history: HistoryPanel,
  split: SplitPanel,
  merge: MergePanel,
  verify: VerifyPanel,
  compare: ComparePanel,
} satisfies Record<Panel, unknown>;

export function SidePanel() {
  const panel = useStore((state) => state.panel);
  const { recipe } = useDoc();
  const problems = useInfo().data?.problems ?? [];
  const tabs: Tab<Panel>[] = [
    { id: "inspector", title: "Inspector" },
    { id: "problems", title: "Problems", count: problems.length, tone: problems[0]?.severity },
    { id: "history", title: "History", count: recipe.steps.length },
  ];
  const Body = PANELS[panel];
  return (
    <aside className="side-panel" aria-label={inWords(panel)}>
      <header className="row spread">
        {tabs.some(({ id }) => id === panel) ? (
          <Tabs label="Panels" tabs={tabs} current={panel} onChange={showPanel} />
        ) : (
          <>
            <h2>{inWords(panel)}</h2>
            <IconButton icon="close" label={`Close ${panel}`} onClick={() => showPanel("inspector")} />
          </>
        )}
      </header>
      <div className="panel-body">
        <Body />
      </div>
    </aside>
  );
}
