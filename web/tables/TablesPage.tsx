import type { ModelInfo } from "onnxsmith";
import { useMemo, useState } from "react";
import { CostBasis, useCosts } from "../overview/costs.js";
import { useInfo } from "../state/context.js";
import { useLoaded, type Loader } from "../state/queries.js";
import { Button } from "../widgets/Button.js";
import { Tabs } from "../widgets/Tabs.js";
import { DataTable } from "./DataTable.js";
import * as columns from "./table-columns.js";

/** Weights of up to this size are read for their statistics without being asked. */
const QUICK_TO_READ_BYTES = 64 << 20;

const loadStatistics: Loader<ModelInfo> = (model, options) => model.info({ statistics: true, costs: false }, options);

function InitializerTable({ info }: { info: ModelInfo }) {
  const [asked, setAsked] = useState(false);
  const wanted = asked || info.parameterBytes <= QUICK_TO_READ_BYTES;
  const { data, loading } = useLoaded("Reading the weights", wanted ? loadStatistics : undefined);
  const source = loading ? info : (data ?? info);
  const rows = useMemo(() => [...source.initializers, ...source.sparseInitializers], [source]);
  return (
    <DataTable title="Initializers" columns={columns.INITIALIZER_COLUMNS} rows={rows}>
      {!wanted && <Button onClick={() => setAsked(true)}>Compute statistics</Button>}
    </DataTable>
  );
}

function CostTable({ title }: { title: "Nodes" | "Operators" }) {
  const { data, error } = useCosts(true);
  if (!data?.costs) return <p className="section error">{error}</p>;
  return (
    <>
      <CostBasis costs={data.costs} />
      {title === "Operators" ? (
        <DataTable title={title} columns={columns.OPERATOR_COLUMNS} rows={data.operators} />
      ) : (
        <DataTable title={title} columns={columns.NODE_COLUMNS} rows={data.costs.nodes ?? []} />
      )}
    </>
  );
}

export function TablesPage() {
  const { data: info, error } = useInfo();
  const [title, setTitle] = useState("Initializers");
  if (!info) return <p className="section error">{error}</p>;
  const values = (rows: ModelInfo["inputs"], shown = columns.VALUE_COLUMNS) => ({
    count: rows.length,
    table: <DataTable key={title} title={title} columns={shown} rows={rows} />,
  });
  const tables: Record<string, ReturnType<typeof values>> = {
    Inputs: values(info.inputs, columns.INPUT_COLUMNS),
    Outputs: values(info.outputs, columns.OUTPUT_COLUMNS),
    Initializers: {
      count: info.initializers.length + info.sparseInitializers.length,
      table: <InitializerTable info={info} />,
    },
    "Inputs with initializer": values(info.inputsWithInitializer),
    "Value infos": values(info.valueInfos),
    Nodes: { count: info.nodeCount, table: <CostTable key={title} title="Nodes" /> },
    Operators: { count: info.operators.length, table: <CostTable key={title} title="Operators" /> },
  };
  const tabs = Object.entries(tables).map(([id, { count }]) => ({ id, title: id, count }));
  return (
    <>
      <div className="table-bar row">
        <Tabs label="Tables" tabs={tabs} current={title} onChange={setTitle} />
      </div>
      {tables[title]?.table}
    </>
  );
}
