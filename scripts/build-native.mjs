// Builds build/onnxsmith-native, and in build/native all that `cmake --install` needs.
// --sanitized builds the same in build/sanitized instead, with the test programs.
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { cmakeBuild } from "./lib/cmake.mjs";
import { root, step } from "./lib/shell.mjs";

const { values: flags } = parseArgs({ options: { sanitized: { type: "boolean" } } });

if (flags.sanitized) {
  await cmakeBuild("sanitized", ["all", "core_tests", "fuzzer"]);
} else {
  const folder = await cmakeBuild("native", ["all"]);
  const program = join(root, "build/onnxsmith-native");
  // A program that is running cannot be written over.
  rmSync(program, { force: true });
  copyFileSync(join(folder, "onnxsmith-native"), program);
  step(`Built ${program}`);
}
