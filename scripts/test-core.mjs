// Builds and runs the GoogleTest suite: `node scripts/test-core.mjs wasm|sanitized|native [--gtest_filter=...]`.
import { join } from "node:path";
import { cmakeBuild } from "./lib/cmake.mjs";
import { run, stop } from "./lib/shell.mjs";
import { toolchain } from "./lib/toolchain.mjs";

const [configuration = "wasm", ...flags] = process.argv.slice(2);
if (configuration !== "wasm" && configuration !== "sanitized" && configuration !== "native")
  stop("Give wasm, sanitized or native.");
const folder = await cmakeBuild(configuration, ["core_tests"]);
const args = ["--gtest_brief=1", ...flags];
if (configuration === "wasm") run(process.execPath, [join(folder, "core_tests.cjs"), ...args], { stdio: "inherit" });
else run(join(folder, "core_tests"), args, { stdio: "inherit", env: toolchain.env });
