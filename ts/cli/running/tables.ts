// What `run` and `verify` print.
import { printable, quoted } from "../../errors.js";
import type { GeneratedTokens, TensorData, ValueComparison, VerifyReport } from "../../index.js";
import { percent, shapesText } from "../../runtime/messages.js";
import { elementsOf, shapeText } from "../../runtime/tensors.js";
import { withFlags } from "../output.js";

const shownElements = 6;
const shownTrials = 8;

export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = cells[0]!.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]!.length), 0));
  const line = (row: string[]) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]!))
      .join("  ")
      .trimEnd();
  return cells.map(line).join("\n");
}

function firstElements(tensor: TensorData): string {
  const head = elementsOf({ ...tensor, data: tensor.data.slice(0, shownElements) });
  const texts = Array.from(head, (element) => {
    if (typeof element === "string") return JSON.stringify(element);
    return String(typeof element === "number" && !Number.isInteger(element) ? Number(element.toPrecision(6)) : element);
  });
  return [...texts, ...(tensor.data.length > shownElements ? ["..."] : [])].join(", ");
}

export function tensorTable(tensors: Record<string, TensorData>): string {
  const rows = Object.entries(tensors).map(([name, tensor]) => [
    name,
    tensor.dtype,
    shapeText(tensor.shape),
    firstElements(tensor),
  ]);
  return table([["Name", "Type", "Shape", "Values"], ...rows]);
}

const errorText = (error: number): string => (error === 0 ? "0" : error.toExponential(2));

function comparisonTable(title: string, rows: ValueComparison[]): string {
  // Where all is equal, the column would say nothing.
  const ranks = rows.some((row) => row.topAgreement !== undefined && row.maxAbsoluteError > 0);
  const cellsOf = (row: ValueComparison): string[] => {
    const name = row.name === row.editedName ? row.name : `${row.name} -> ${row.editedName}`;
    const figures = [
      errorText(row.maxAbsoluteError),
      errorText(row.maxRelativeError),
      row.cosineSimilarity?.toFixed(6) ?? "-",
      row.signalToNoise?.toFixed(1) ?? "-",
      ...(ranks ? [row.topAgreement === undefined ? "-" : percent(row.topAgreement)] : []),
    ];
    const moved = row.movedFrom === undefined ? undefined : `now names what was ${quoted(row.movedFrom)}`;
    const result = row.ok
      ? "ok"
      : (moved ?? row.problem ?? row.shortfall ?? `${row.mismatches} of ${row.elements} differ`);
    return [
      row.opType ? `${name} (${row.opType})` : name,
      ...(row.elements > 0 ? figures : figures.map(() => "-")),
      result,
    ];
  };
  const figures = ["Max abs error", "Max rel error", "Cosine", "SNR (dB)", ...(ranks ? ["Top-1"] : [])];
  return table([[title, ...figures, "Result"], ...rows.map(cellsOf)]);
}

function tokensText({ original, edited, partAt }: GeneratedTokens): string {
  if (partAt === null) return `With their caches fed back, both choose the same tokens: ${original.join(" ")}`;
  const rows = [
    ["Original", ...original.map(String)],
    ["Edited", ...edited.map(String)],
  ];
  return `With their caches fed back, they part at token ${partAt + 1}. Both go on from the original's.\n${table(rows)}`;
}

export function verdictText({ verdict, reason, firstDifference, trials, tokens }: VerifyReport): string {
  const unit = trials[0]?.sample === undefined ? "trial" : "sample";
  const count = `${trials.length} ${unit}${trials.length === 1 ? "" : "s"}`;
  if (verdict === "same" && typeof tokens?.partAt === "number")
    return `Verified: the outputs are within the limits in ${count}, but the generated text parts at token ${tokens.partAt + 1}.`;
  if (verdict === "same") return `Verified: the outputs agree in ${count}.`;
  if (verdict === "unverified") return `Could not verify. ${reason}`;
  return `Different. ${reason}${firstDifference === null ? "" : ` The first value that differs is ${quoted(firstDifference)}.`}`;
}

export function reportText(report: VerifyReport): string {
  const trials = report.trials.slice(0, shownTrials).map(({ sample, shapes, singleRuns }, index) => {
    const label = sample === undefined ? `Trial ${index + 1}` : quoted(sample);
    return `${label}: ${shapesText(Object.entries(shapes))}${singleRuns ? `, against ${singleRuns} single runs` : ""}`;
  });
  if (report.trials.length > shownTrials) trials.push(`and ${report.trials.length - shownTrials} more`);
  const sections = [
    trials.join("\n"),
    report.layers?.length ? comparisonTable("Value", report.layers) : "",
    report.outputs.length > 0 ? comparisonTable("Output", report.outputs) : "",
    report.tokens ? tokensText(report.tokens) : "",
    report.notes.map((note) => `Note: ${withFlags(note)}`).join("\n"),
  ];
  return sections.filter(Boolean).join("\n\n");
}
