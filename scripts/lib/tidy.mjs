// Runs clang-tidy. A unit that passed is not checked again until one of its files or their headers has changed.
import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { onEveryCore } from "./jobs.mjs";
import { root, stop, writeIfChanged } from "./shell.mjs";
import { cache, toolchain } from "./toolchain.mjs";
import { unitsOf, withHeaders } from "./units.mjs";

const contentOf = (/** @type {string} */ file) => readFileSync(join(root, file), "utf8");

/** The wasm build's flags, without its precompiled header. */
function compilerFlags() {
  const commands = JSON.parse(readFileSync(join(root, "build/wasm/compile_commands.json"), "utf8"));
  const { command } = commands.find((/** @type {{ file: string }} */ entry) =>
    entry.file.endsWith("src/support/error.cpp"),
  );
  const emscripten = execFileSync(toolchain.tool("em++"), ["--cflags", "-fwasm-exceptions"], {
    env: toolchain.env,
    encoding: "utf8",
  });
  const ours = command.replaceAll("-isystem ", "-isystem").match(/(?<= )-(?:D|I|isystem|W|std=|msimd)\S*/g);
  return [...emscripten.trim().split(/\s+/), ...ours, `-I${root}`, `-I${root}tests/core`, '-DONNXSMITH_VERSION=""'];
}

/** @param {string[]} files C++ files; the headers among them are checked through those that include them. */
export async function runTidy(files) {
  const flags = compilerFlags();
  const settings = [toolchain.folder, contentOf(".clang-tidy"), flags.filter((flag) => !flag.includes(root))];
  const units = unitsOf(files.filter((file) => file.endsWith(".cpp"))).sort(
    (left, right) => right.length - left.length,
  );
  let failed = false;
  await onEveryCore(units, async (unit) => {
    const key = createHash("sha256")
      .update(JSON.stringify([settings, withHeaders(unit).map(contentOf)]))
      .digest("hex");
    const passed = join(cache, "tidy", key);
    if (existsSync(passed)) return;
    const path = join(root, "build/tidy", `${key.slice(0, 10)}.cpp`);
    writeIfChanged(path, unit.map((file) => `#include "${join(root, file)}"\n`).join(""));
    console.error(`clang-tidy: ${unit[0]} and ${unit.length - 1} more`);
    try {
      await promisify(execFile)(toolchain.tool("clang-tidy"), ["--quiet", path, "--", ...flags], {
        maxBuffer: 1 << 26,
      });
      writeIfChanged(passed, "");
    } catch (error) {
      console.error(/** @type {{ stdout?: string }} */ (error).stdout || error);
      failed = true;
    }
  });
  if (failed) stop("clang-tidy found problems.");
}
