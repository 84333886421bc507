// Builds everything and runs every test.
import { run, runPackage, step } from "./lib/shell.mjs";

run(process.execPath, ["scripts/build.mjs"]);
for (const configuration of ["wasm", "sanitized"]) {
  run(process.execPath, ["scripts/test-core.mjs", configuration], { stdio: "inherit" });
}
step("Running the fuzzers' seeds and findings");
run(process.execPath, ["tests/fuzz/run.mjs"]);
step("Testing the package, the command and the page");
runPackage("vitest", ["run"], { stdio: "inherit" });
