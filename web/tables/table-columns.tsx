import type { InitializerRow, NodeCostRow, OperatorRow, TensorSummary, ValueRow } from "onnxsmith";
import { edit } from "../actions/edit.js";
import { revealNode, revealValue } from "../actions/navigation.js";
import { byteSize, exactly, measure, shapeText } from "../format.js";
import { atLeast } from "../overview/costs.js";
import { DimsEditor } from "../panels/DimsEditor.js";
import { useDoc } from "../state/context.js";
import { Link } from "../widgets/Button.js";
import { EditableText } from "../widgets/EditableText.js";
import type { Column } from "./columns.js";

export function numbers<Row>(title: string, number: Column<Row>["number"] & {}, format = exactly): Column<Row> {
  const text = (row: Row) => {
    const amount = number(row);
    return amount === undefined || amount === null ? "" : format(amount);
  };
  return { title, number, text };
}

/** A .npy file that is dropped on its row goes to this value. */
function ValueLink({ name }: { name: string }) {
  const doc = useDoc();
  return (
    <span data-value={name}>
      <Link text={name} onClick={() => revealValue(doc, name)} />
    </span>
  );
}

function NodeLink({ id, text }: { id: number; text: string }) {
  const doc = useDoc();
  return <Link text={text} onClick={() => revealNode(doc, id)} />;
}

const valueName: Column<{ name: string }> = {
  title: "Name",
  share: 3,
  text: ({ name }) => name,
  render: ({ name }) => <ValueLink name={name} />,
};

const shape: Column<Pick<ValueRow, "shape">> = {
  title: "Shape",
  share: 1.6,
  width: (row) => shapeText(row.shape).length + (row.shape?.length ?? 0) / 2,
  text: (row) => shapeText(row.shape),
  rank: (row) => row.shape?.reduce<number>((count, size) => count * (typeof size === "number" ? size : 1), 1),
};

const valueColumns = (render?: Column<ValueRow>["render"]): Column<ValueRow>[] => [
  valueName,
  { title: "Type", share: 1.4, text: ({ dtype, type }) => dtype ?? type },
  {
    ...shape,
    share: 3,
    render,
    ...(render && { width: (row: ValueRow) => shapeText(row.shape).length + 5 * (row.shape?.length ?? 0) }),
  },
  numbers("Size in file", ({ sizeInFile }) => sizeInFile, byteSize),
];

export const VALUE_COLUMNS = valueColumns();
export const INPUT_COLUMNS = valueColumns((row) => <DimsEditor side="inputs" name={row.name} shape={row.shape} />);
export const OUTPUT_COLUMNS = valueColumns((row) => <DimsEditor side="outputs" name={row.name} shape={row.shape} />);

function statisticsText({ min, mean, max, nans, infinities }: TensorSummary): string {
  const counts = [nans > 0 && `${exactly(nans)} NaN`, infinities > 0 && `${exactly(infinities)} infinite`];
  return [...counts, min !== null && [min, mean, max].map(measure).join(" … ")].filter(Boolean).join(", ");
}

function valuesText({ values, statistics, dtype, shape }: InitializerRow): string {
  if (!values) return statistics ? statisticsText(statistics) : "";
  const list = values.map((value) => (dtype === "string" ? JSON.stringify(value) : String(value))).join(", ");
  return shape.length === 0 ? list : `[${list}]`;
}

function ValuesCell({ row }: { row: InitializerRow }) {
  const doc = useDoc();
  const { name, shape, dtype } = row;
  if (!row.values || shape.length > 1 || dtype === "string" || dtype.startsWith("complex")) return valuesText(row);
  const commit = (values: string) => edit(doc, "setConstant", { name, values });
  return <EditableText key={name} label={`Values of ${name}`} value={valuesText(row)} onCommit={commit} />;
}

export const INITIALIZER_COLUMNS: Column<InitializerRow>[] = [
  valueName,
  { title: "Type", text: ({ dtype }) => dtype },
  shape,
  numbers("Elements", ({ elementCount }) => elementCount),
  {
    title: "Values, or min … mean … max",
    share: 2.8,
    width: (row) => valuesText(row).length,
    text: valuesText,
    rank: ({ values, statistics }) => (values ? Number(values[0]) : statistics?.nans ? NaN : statistics?.min),
    render: (row) => <ValuesCell row={row} />,
  },
  numbers("Size", (row) => row.byteSize, byteSize),
];

type CostRow = Omit<OperatorRow, "count" | "domain">;

function bounded(column: Column<CostRow>): Column<CostRow> {
  return { ...column, text: (row) => atLeast(row.complete, column.text(row)) };
}

const COST_COLUMNS: Column<CostRow>[] = [
  numbers("Parameters", ({ parameters }) => parameters),
  bounded(numbers("MACs", ({ macs }) => macs)),
  bounded(numbers("Activations", ({ activationBytes }) => activationBytes, byteSize)),
];

export const NODE_COLUMNS: Column<NodeCostRow>[] = [
  {
    title: "Name",
    share: 3.5,
    text: ({ name, output }) => name || `(makes ${output})`,
    render: ({ id, name, output }) => <NodeLink id={id} text={name || `(makes ${output})`} />,
  },
  { title: "Operator", share: 1.4, text: ({ opType }) => opType },
  ...COST_COLUMNS,
];

export const OPERATOR_COLUMNS: Column<OperatorRow>[] = [
  { title: "Operator", share: 2, text: ({ opType }) => opType },
  { title: "Domain", text: ({ domain }) => domain || "ai.onnx" },
  numbers("Count", ({ count }) => count),
  ...COST_COLUMNS,
];
