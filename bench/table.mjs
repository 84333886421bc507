// Markdown tables. Rows are shown on standard error as they are measured.

export class Table {
  #lines;

  /** @param {string[]} columns */
  constructor(...columns) {
    this.#lines = [`| ${columns.join(" | ")} |`, `|---|${"--:|".repeat(columns.length - 1)}`];
  }

  /** @param {(string | number)[]} cells */
  add(...cells) {
    const texts = cells.map((cell) => (typeof cell === "number" ? figure(cell) : cell));
    this.#lines.push(`| ${texts.join(" | ")} |`);
    console.error(this.#lines.at(-1));
  }

  toString() {
    return this.#lines.join("\n");
  }
}

/** Whole numbers from 100 up, and three digits or two decimals below. @param {number} number */
export function figure(number) {
  const decimals = Number.isInteger(number) || number >= 100 ? 0 : number >= 10 ? 1 : number >= 0.1 ? 2 : 3;
  return number.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** @param {number[]} numbers */
export const median = (numbers) => numbers.toSorted((left, right) => left - right)[numbers.length >> 1] ?? NaN;
