// The benchmark's command line, which every section reads.
import { parseArgs } from "node:util";

export const { values: settings, positionals: chosenSections } = parseArgs({
  allowPositionals: true,
  options: {
    write: { type: "boolean" },
    small: { type: "boolean" },
    only: { type: "string" },
    models: { type: "string" },
    "skip-build": { type: "boolean" },
  },
});

/** @template Value @param {Value} full @param {Value} small What --small takes in its place. */
export const sized = (full, small) => (settings.small ? small : full);

/** Whether --only lets a row through. @param {string} name */
export const isChosen = (name) => new RegExp(settings.only ?? "").test(name);
