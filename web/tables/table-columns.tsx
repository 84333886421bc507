import type { InitializerRow, NodeCostRow, OperatorRow, ValueRow } from "onnxsmith";
import { edit } from "../actions/edit.js";
import { revealNode, revealValue } from "../actions/navigation.js";
import { byteSize, exactly, measure, shapeText } from "../format.js";
import { DimsEditor } from "../panels/DimsEditor.js";
import { Link } from "../widgets/Button.js";
import { EditableText } from "../widgets/EditableText.js";
import type { Column } from "./columns.js";

function numbers<Row>(title: string, number: Column<Row>["number"] & {}, format = exactly): Column<Row> {
  const text = (row: Row) => {
    const amount = number(row);
    return amount === undefined || amount === null ? "" : format(amount);
  };
  return { title, number, text };
}

const valueName: Column<{ name: string }> = {
  title: "Name",
  share: 3,
  text: ({ name }) => name,
  render: ({ name }) => <Link text={name} onClick={() => revealValue(name)} />,
};

const shape: Column<Pick<ValueRow, "shape">> = { title: "Shape", share: 1.6, text: (row) => shapeText(row.shape) };

const valueColumns = (render?: Column<ValueRow>["render"]): Column<ValueRow>[] => [
  valueName,
  { title: "Type", share: 1.4, text: ({ dtype, type }) => dtype ?? type },
  { ...shape, share: 3, render },
  numbers("Size in file", ({ sizeInFile }) => sizeInFile, byteSize),
];

export const VALUE_COLUMNS = valueColumns();
export const INPUT_COLUMNS = valueColumns((row) => <DimsEditor side="inputs" name={row.name} shape={row.shape} />);
export const OUTPUT_COLUMNS = valueColumns((row) => <DimsEditor side="outputs" name={row.name} shape={row.shape} />);

function valuesText({ values, statistics, dtype, shape }: InitializerRow): string {
  if (!values) return statistics ? [statistics.min, statistics.mean, statistics.max].map(measure).join(" … ") : "";
  const list = values.map((value) => (dtype === "string" ? JSON.stringify(value) : String(value))).join(", ");
  return shape.length === 0 ? list : `[${list}]`;
}

function ValuesCell({ row }: { row: InitializerRow }) {
  const { name, shape, dtype } = row;
  if (!row.values || shape.length > 1 || dtype === "string" || dtype.startsWith("complex")) return valuesText(row);
  const commit = (values: string) => edit("setConstant", { name, values });
  return <EditableText key={name} label={`Values of ${name}`} value={valuesText(row)} onCommit={commit} />;
}

export const INITIALIZER_COLUMNS: Column<InitializerRow>[] = [
  valueName,
  { title: "Type", text: ({ dtype }) => dtype },
  shape,
  numbers("Elements", ({ elementCount }) => elementCount),
  { title: "Values, or min … mean … max", share: 2.8, text: valuesText, render: (row) => <ValuesCell row={row} /> },
  numbers("Size", (row) => row.byteSize, byteSize),
];

const COST_COLUMNS: Column<Omit<OperatorRow, "count" | "domain">>[] = [
  numbers("Parameters", ({ parameters }) => parameters),
  numbers("MACs", ({ macs }) => macs),
  numbers("Activations", ({ activationBytes }) => activationBytes, byteSize),
];

export const NODE_COLUMNS: Column<NodeCostRow>[] = [
  {
    title: "Name",
    share: 3.5,
    text: ({ name, output }) => name || `(makes ${output})`,
    render: ({ id, name, output }) => <Link text={name || `(makes ${output})`} onClick={() => revealNode(id)} />,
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
