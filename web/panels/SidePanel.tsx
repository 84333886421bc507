import { useDoc, useInfo } from "../state/context.js";
import { showPanel, useStore, type Panel } from "../state/store.js";
import { inWords } from "../format.js";
import { IconButton } from "../widgets/Button.js";
import { onDemand } from "../widgets/on-demand.js";
import { Tabs, type Tab } from "../widgets/Tabs.js";
import { HistoryPanel } from "./HistoryPanel.js";
import { Inspector } from "./Inspector.js";
import { ProblemsPanel } from "./ProblemsPanel.js";

const PANELS = {
  inspector: Inspector,
  problems: ProblemsPanel,
  history: HistoryPanel,
  split: onDemand(async () => (await import("../tools/SplitPanel.js")).SplitPanel),
  merge: onDemand(async () => (await import("../tools/MergePanel.js")).MergePanel),
  run: onDemand(async () => (await import("../tools/run/RunPanel.js")).RunPanel),
  quantize: onDemand(async () => (await import("../tools/quantize/QuantizePanel.js")).QuantizePanel),
  transformer: onDemand(async () => (await import("../tools/transformer/TransformerPanel.js")).TransformerPanel),
  variants: onDemand(async () => (await import("../tools/transformer/VariantsPanel.js")).VariantsPanel),
  profile: onDemand(async () => (await import("../tools/ProfilePanel.js")).ProfilePanel),
  target: onDemand(async () => (await import("../tools/TargetPanel.js")).TargetPanel),
  verify: onDemand(async () => (await import("../tools/VerifyPanel.js")).VerifyPanel),
  compare: onDemand(async () => (await import("../tools/ComparePanel.js")).ComparePanel),
} satisfies Record<Panel, unknown>;

const InquiryPanel = onDemand(async () => (await import("./InquiryPanel.js")).InquiryPanel);

export function SidePanel() {
  const panel = useStore((state) => state.panel);
  const { recipe, inquiry } = useDoc();
  const problems = useInfo().data?.problems ?? [];
  const tabs: Tab<Panel>[] = [
    { id: "inspector", title: "Inspector" },
    { id: "problems", title: "Problems", count: problems.length, tone: problems[0]?.severity },
    { id: "history", title: "History", count: recipe.steps.length },
  ];
  if (inquiry) {
    return (
      <aside className="side-panel" aria-label="Questions">
        <header className="row">
          <h2>Questions about the new size</h2>
        </header>
        <div className="panel-body">
          <InquiryPanel key={inquiry.questions.map(({ id }) => id).join()} inquiry={inquiry} />
        </div>
      </aside>
    );
  }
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
