// The CMake builds that the project uses, each in its own folder under build/.
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { root, run, step } from "./shell.mjs";
import { ensureToolchain, toolchain } from "./toolchain.mjs";
import { writeUnits } from "./units.mjs";

const wasm = [`-DCMAKE_TOOLCHAIN_FILE=${toolchain.emscriptenFile}`];
const native = [`-DCMAKE_CXX_COMPILER=${toolchain.tool("clang++")}`, "-DONNXSMITH_UNITS=ON"];

const configurations = {
  wasm,
  native,
  sanitized: [...native, "-DONNXSMITH_SANITIZE=ON"],
  fuzzing: [...native, "-DONNXSMITH_SANITIZE=ON", "-DONNXSMITH_FUZZING=ON"],
};

/**
 * @param {keyof typeof configurations} configuration
 * @param {string[]} targets
 * @returns {Promise<string>} the build folder
 */
export async function cmakeBuild(configuration, targets) {
  await ensureToolchain();
  const folder = join(root, "build", configuration);
  const cmake = toolchain.tool("cmake");
  const { env } = toolchain;
  step(`Building ${targets.join(", ")} (${configuration})`);
  if (configuration !== "wasm") writeUnits(join(folder, "units"));
  if (!existsSync(join(folder, "build.ninja"))) {
    const common = [
      "-DCMAKE_BUILD_TYPE=None",
      "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
      `-DONNXSMITH_TOOLCHAIN=${toolchain.folder}`,
    ];
    run(cmake, ["-S", root, "-B", folder, "-G", "Ninja", ...common, ...configurations[configuration]], { env });
  }
  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? String(availableParallelism());
  run(cmake, ["--build", folder, "-j", jobs, "--target", ...targets, "--", "-k", "0"], { env });
  return folder;
}
