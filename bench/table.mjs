// Markdown tables, printed as they are measured.

/** @param {string} title @param {string[]} columns */
export function table(title, columns) {
  console.log(
    `\n### ${title}\n\n| ${columns.join(" | ")} |\n|${columns.map((_, index) => (index > 0 ? "--:|" : "---|")).join("")}`,
  );
}

export const row = (/** @type {(string | number)[]} */ ...cells) => console.log(`| ${cells.join(" | ")} |`);
