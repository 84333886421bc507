import type { ReactNode } from "react";

export interface Column<Row> {
  title: string;
  /** What is filtered and copied, and shown unless there is `render`. */
  text: (row: Row) => string;
  /** What a column of numbers is sorted by. */
  number?: (row: Row) => number | null | undefined;
  render?: (row: Row) => ReactNode;
  /** Its share of the width; 1 by default. */
  share?: number;
}

export interface Sorting {
  column: number;
  order: "ascending" | "descending";
}

export function visibleRows<Row>(columns: Column<Row>[], rows: Row[], filter: string, sorting?: Sorting): Row[] {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const searched = columns.filter(({ number }) => !number);
  const matches = (row: Row) => {
    const line = searched.map(({ text }) => text(row).toLowerCase()).join(" ");
    // A shape shows as 1×3 and is typed as 1x3.
    return words.every((word) => line.includes(word) || line.replaceAll("×", "x").includes(word));
  };
  const kept = words.length > 0 ? rows.filter(matches) : rows;
  const column = sorting && columns[sorting.column];
  if (!column) return kept;
  const sign = sorting.order === "ascending" ? 1 : -1;
  const { number, text } = column;
  // Puts "layer.2" before "layer.10".
  const collator = new Intl.Collator("en", { numeric: true });
  return kept
    .map((row) => ({ row, number: number?.(row) ?? -Number.MAX_VALUE, text: number ? "" : text(row) }))
    .sort((a, b) => sign * (a.number - b.number || collator.compare(a.text, b.text)))
    .map(({ row }) => row);
}

/** An underscore inside a word means nothing to Markdown, and names are full of them. */
const escapeMarkdown = (text: string): string =>
  text.replace(/[\\`*[\]<>|&~$]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&").replace(/[\r\n]+/g, " ");

export function toMarkdown<Row>(columns: Column<Row>[], rows: Row[]): string {
  const line = (cell: (column: Column<Row>) => string) => `| ${columns.map(cell).join(" | ")} |\n`;
  const body = rows.map((row) => line(({ text }) => escapeMarkdown(text(row))));
  return line(({ title }) => title) + line(({ number }) => (number ? "--:" : ":--")) + body.join("");
}
