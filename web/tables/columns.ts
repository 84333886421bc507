import type { ReactNode } from "react";

export interface Column<Row> {
  title: string;
  /** What is filtered and copied, and shown unless there is `render`. */
  text: (row: Row) => string;
  /** What a column of numbers is sorted by. */
  number?: (row: Row) => number | null | undefined;
  /** What a column of text that holds numbers is sorted by first. */
  rank?: (row: Row) => number | null | undefined;
  render?: (row: Row) => ReactNode;
  /** Its share of the width; 1 by default. */
  share?: number;
  /** How many characters a cell needs, if it has numbers among its text that must not be cut short. */
  width?: (row: Row) => number;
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
  const { number, rank = number, text } = column;
  const finite = (amount: number) =>
    Number.isNaN(amount) ? Number.MAX_VALUE : Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, amount));
  // Puts "layer.2" before "layer.10".
  const collator = new Intl.Collator("en", { numeric: true });
  return kept
    .map((row) => ({ row, number: finite(rank?.(row) ?? -Infinity), text: number ? "" : text(row) }))
    .sort((a, b) => sign * (a.number - b.number || collator.compare(a.text, b.text)))
    .map(({ row }) => row);
}

const WIDEST_CHARACTERS = 80;
const WIDEST_TITLE = 28;
const CHARACTERS_FOR_SHARE = 6;

/** As a track of a CSS grid. Only the rows in view exist, so the browser cannot measure the others. */
export function trackOf<Row>({ title, text, number, width, share = 1 }: Column<Row>, rows: Row[]): string {
  const needed = width ?? (number && ((row: Row) => text(row).length));
  const longest = needed ? rows.reduce((most, row) => Math.max(most, needed(row)), 0) : CHARACTERS_FOR_SHARE * share;
  const characters = Math.max(Math.min(longest, WIDEST_CHARACTERS), Math.min(title.length + 1, WIDEST_TITLE));
  return `minmax(calc(${characters}ch + 16px), ${share}fr)`;
}

/** An underscore inside a word means nothing to Markdown, and names are full of them. */
const escapeMarkdown = (text: string): string =>
  text.replace(/[\\`*[\]<>|&~$]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&").replace(/[\r\n]+/g, " ");

export function toMarkdown<Row>(columns: Column<Row>[], rows: Row[]): string {
  const line = (cell: (column: Column<Row>) => string) => `| ${columns.map(cell).join(" | ")} |\n`;
  const body = rows.map((row) => line(({ text }) => escapeMarkdown(text(row))));
  return line(({ title }) => title) + line(({ number }) => (number ? "--:" : ":--")) + body.join("");
}
