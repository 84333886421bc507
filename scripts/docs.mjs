// Rewrites docs/operations.md from the built package. With --check, fails if it is out of date instead.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { operations } from "onnxsmith";
import { referencePage } from "./generate/reference.mjs";
import { root, stop, writeIfChanged } from "./lib/shell.mjs";

const path = join(root, "docs/operations.md");
const page = referencePage(operations);
if (!process.argv.includes("--check")) writeIfChanged(path, page);
else if (readFileSync(path, "utf8") !== page) stop("docs/operations.md is out of date: run `node scripts/docs.mjs`.");
