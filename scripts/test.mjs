// Builds everything and runs every test. With --every-browser, a browser that is missing is a failure.
import { parseArgs } from "node:util";
import { browserNames, describeBrowsers, ensureFirefox, hasBrowser } from "./lib/browsers.mjs";
import { runJobs } from "./lib/jobs.mjs";
import { ensurePackages, run, runPackage, step, stop } from "./lib/shell.mjs";
import { ensureToolchain } from "./lib/toolchain.mjs";

const { values: flags } = parseArgs({ options: { "every-browser": { type: "boolean" } } });
const node = process.execPath;

await ensureToolchain();
ensurePackages();
ensureFirefox();
console.error(describeBrowsers());
if (flags["every-browser"] && !browserNames.every(hasBrowser)) stop("A browser is missing.");

// Linking and splitting use one core, and the other build takes the second.
step("Building for WebAssembly and natively; the first time takes over half an hour on two cores");
await runJobs({
  "The package": [node, "scripts/build.mjs"],
  "The sanitized build": [node, "scripts/build-native.mjs", "--sanitized"],
});
await runJobs({
  "GoogleTest, in WebAssembly": [node, "scripts/test-core.mjs", "wasm"],
  "The fuzzers' seeds and findings": [node, "tests/fuzz/run.mjs"],
});
run(node, ["scripts/test-core.mjs", "sanitized"], { stdio: "inherit" });

step("Testing the package, the commands and the page");
runPackage("vitest", ["run"], { stdio: "inherit" });
run(node, ["scripts/test-native.mjs"], { stdio: "inherit" });
step(`All passed.\n${describeBrowsers()}`);
