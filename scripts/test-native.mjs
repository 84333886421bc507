// Runs tests/api with the native core in place of the wasm, under AddressSanitizer and UndefinedBehaviorSanitizer.
// Arguments go to Vitest in place of "tests/api". It needs a build of the package.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { cmakeBuild } from "./lib/cmake.mjs";
import { attempt, root, step, stop } from "./lib/shell.mjs";
import { toolchain } from "./lib/toolchain.mjs";

const folder = await cmakeBuild("sanitized", ["onnxsmith-native"]);
const program = join(folder, "onnxsmith-native");
// A test that expects a refusal would take a dead core for one, so reports go to files, and any of them fails the run.
const reports = join(folder, "reports");
rmSync(reports, { recursive: true, force: true });
mkdirSync(reports);
const options = `log_path='${join(reports, "report")}':external_symbolizer_path='${toolchain.tool("llvm-symbolizer")}'`;
const env = {
  ...process.env,
  ONNXSMITH_NATIVE: program,
  ASAN_OPTIONS: `${options}:handle_abort=1:handle_sigill=1`,
  UBSAN_OPTIONS: `${options}:print_stacktrace=1`,
};

step("Testing the package on the native core");
const chosen = process.argv.length > 2 ? process.argv.slice(2) : ["tests/api"];
const passed = attempt(join(root, "node_modules/.bin/vitest"), ["run", ...chosen], { env, stdio: "inherit" });

// Each core looks for leaks as it ends, which is after its test's process has.
const isRunning = () => execFileSync("ps", ["-Awwo", "args="], { encoding: "utf8" }).includes(`${program} serve`);
for (let waited = 0; isRunning(); waited++) {
  if (waited === 120) stop(`${program} is still running, two minutes after the tests.`);
  await setTimeout(1000);
}
const found = readdirSync(reports);
for (const file of found) console.error(readFileSync(join(reports, file), "utf8"));
if (found.length > 0) stop(`The sanitizers wrote ${found.length} reports, in ${reports}.`);
if (!passed) stop("Tests failed on the native core.");
