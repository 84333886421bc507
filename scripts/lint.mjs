// Checks formatting, lints and types. With --format, rewrites the files that differ from main instead.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { root, run, runPackage, step } from "./lib/shell.mjs";
import { toolchain } from "./lib/toolchain.mjs";

const git = (/** @type {string[]} */ ...args) => execFileSync("git", args, { cwd: root, encoding: "utf8" }).split("\n");
const formatting = process.argv.includes("--format");
const files = [
  ...git("ls-files", "--others", "--exclude-standard"),
  ...(formatting ? git("diff", "--name-only", "main") : git("ls-files")),
].filter((file) => file && existsSync(join(root, file)));
const cpp = files.filter((file) => /\.(h|cpp)$/.test(file));
const script = files.filter((file) => /\.(tsx?|[cm]?js|css|html)$/.test(file));

if (cpp.length > 0) run(toolchain.tool("clang-format"), [...(formatting ? ["-i"] : ["--dry-run", "--Werror"]), ...cpp]);
if (script.length > 0) runPackage("prettier", [formatting ? "--write" : "--check", "--log-level=warn", ...script]);
if (!formatting) {
  step("Checking types");
  for (const project of ["ts", "web"]) runPackage("tsc", ["-p", project]);
}
