import { GraphPage } from "../graph/GraphPage.js";
import { usePicture } from "../graph/load.js";
import { SidePanel } from "../panels/SidePanel.js";
import { useAfterPaint } from "../state/after-paint.js";
import { InfoContext } from "../state/context.js";
import { loadInfo, useLoaded } from "../state/queries.js";
import { useStore } from "../state/store.js";
import { onDemand } from "../widgets/on-demand.js";
import { ToolBar } from "./ToolBar.js";

const TablesPage = onDemand(async () => (await import("../tables/TablesPage.js")).TablesPage);
const OverviewPage = onDemand(async () => (await import("../overview/OverviewPage.js")).OverviewPage);

/** Everything around one open model. */
export function Workbench() {
  const page = useStore((state) => state.page);
  const picture = usePicture();
  const painted = useAfterPaint(!picture.loading);
  const info = useLoaded("Checking the model", painted ? loadInfo : undefined);
  return (
    <InfoContext value={info}>
      <div className="workbench">
        <main>
          <ToolBar />
          <div className="pages">
            <div className="page" inert={page !== "graph"}>
              <GraphPage picture={picture} painted={painted} />
            </div>
            {page !== "graph" && <div className="page">{page === "tables" ? <TablesPage /> : <OverviewPage />}</div>}
          </div>
        </main>
        <SidePanel />
      </div>
    </InfoContext>
  );
}
