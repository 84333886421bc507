// Checks formatting, lints and types; it needs a build. With --format, rewrites the files that differ from main instead.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { layeringFaults } from "./lib/layers.mjs";
import { modulesOnDemand, sourceFiles } from "./lib/modules.mjs";
import { root, run, runPackage, step, stop } from "./lib/shell.mjs";
import { runTidy } from "./lib/tidy.mjs";
import { toolchain } from "./lib/toolchain.mjs";

const git = (/** @type {string[]} */ ...args) => execFileSync("git", args, { cwd: root, encoding: "utf8" }).split("\n");
const formatting = process.argv.includes("--format");
const tracked = formatting ? git("diff", "--name-only", "--merge-base", "main") : git("ls-files");
const files = [...git("ls-files", "--others", "--exclude-standard"), ...tracked].filter(
  (file) => file && existsSync(join(root, file)),
);
const cpp = files.filter((file) => /\.(h|cpp)$/.test(file));
const scripts = files.filter((file) => /\.(tsx?|[cm]?js|css|html)$/.test(file));

step(formatting ? "Formatting" : "Checking the formatting");
if (cpp.length > 0) run(toolchain.tool("clang-format"), [...(formatting ? ["-i"] : ["--dry-run", "--Werror"]), ...cpp]);
if (scripts.length > 0) runPackage("prettier", [formatting ? "--write" : "--check", "--log-level=warn", ...scripts]);
if (!formatting) {
  step("Checking the layers and modules of src/");
  const faults = sourceFiles().flatMap((file) => layeringFaults(file, readFileSync(join(root, "src", file), "utf8")));
  if (faults.length > 0) stop(faults.join("\n"));
  console.error(`Modules on demand: ${modulesOnDemand().join(", ")}`);
  step("Checking types");
  for (const project of ["ts", "web", "web/offline", "scripts"]) runPackage("tsc", ["-p", project]);
  step("Running ESLint");
  runPackage("eslint", ["--max-warnings=0", "."]);
  run(process.execPath, ["scripts/docs.mjs", "--check"]);
  step("Running clang-tidy");
  await runTidy(cpp);
}
