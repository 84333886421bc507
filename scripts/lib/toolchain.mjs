// Installs the compilers and third-party sources into the user's cache folder, once for all clones.
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { unpackArchive } from "./archives.mjs";
import { findProgram, root, run, step, stop } from "./shell.mjs";

const environments = {
  tools: ["emscripten=4.0.9", "cmake", "ninja", "ccache", "clang-tools=21", "nlohmann_json=3.12"],
  // The binaryen 117 that comes with Emscripten fails every optimised link.
  generators: ["binaryen=121", "libprotobuf=3.21.12"],
  python: ["python=3.11", "pip"],
};

// conda-forge's builds are older. ONNX's wheel ships the C++ sources that the core is built on.
export const wheels = ["onnx==1.24.0", "onnxruntime==1.32.0"];

const archives = [
  {
    name: "protobuf",
    url: "https://github.com/protocolbuffers/protobuf/archive/refs/tags/v3.21.12.tar.gz",
    sha256: "930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53",
  },
  {
    name: "googletest",
    url: "https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz",
    sha256: "81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2",
  },
];

export const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "onnxsmith");
const version = createHash("sha256")
  .update(JSON.stringify([environments, wheels, archives]))
  .digest("hex")
  .slice(0, 10);
const folder = join(cache, `toolchain-${version}`);
const onnxPackage = join(folder, "python/lib/python3.11/site-packages/onnx");
const emscripten = join(folder, "tools/lib/emscripten-4.0.9");

export const toolchain = {
  folder,
  /** @param {string} name */
  tool: (name) => join(folder, "tools/bin", name),
  /** @param {string} name */
  generator: (name) => join(folder, "generators/bin", name),
  /** Has the `onnx`, `onnxruntime` and `numpy` packages, which tests use as outside judges. */
  python: join(folder, "python/bin/python"),
  emscripten,
  emscriptenFile: join(emscripten, "cmake/Modules/Platform/Emscripten.cmake"),
  /** For CMake, Ninja and the compilers. */
  env: {
    ...process.env,
    PATH: [join(folder, "tools/bin"), process.env.PATH].join(delimiter),
    EM_BINARYEN_ROOT: join(folder, "generators"),
    EM_NODE_JS: process.execPath,
    CCACHE_DIR: join(cache, "ccache"),
    CCACHE_BASEDIR: root,
    CCACHE_NOHASHDIR: "1",
    CCACHE_DEPEND: "1",
    CCACHE_COMPILERTYPE: "clang",
    CCACHE_SLOPPINESS: "pch_defines,time_macros,include_file_mtime,include_file_ctime",
  },
};

/**
 * Creates a conda-forge environment unless a complete one is there.
 * @param {string} prefix
 * @param {string[]} packages
 */
export function ensureEnvironment(prefix, packages) {
  const finished = join(prefix, ".complete");
  if (existsSync(finished)) return;
  const conda = findProgram("micromamba", "mamba", "conda") ?? process.env.MAMBA_EXE ?? process.env.CONDA_EXE;
  if (!conda)
    stop('micromamba (or mamba or conda) is needed; install it with: "${SHELL}" <(curl -L micro.mamba.pm/install.sh)');
  step(`Installing ${packages.join(", ")}`);
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(dirname(prefix), { recursive: true });
  run(conda, ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", ...packages]);
  writeFileSync(finished, "");
}

/** @param {string} python @param {string[]} requirements */
export function pipInstall(python, requirements) {
  step(`Installing ${requirements.join(", ")}`);
  const quietly = ["--quiet", "--disable-pip-version-check", "--root-user-action=ignore", "--no-warn-script-location"];
  run(python, ["-m", "pip", "install", ...quietly, ...requirements]);
}

export async function ensureToolchain() {
  if (Number(process.versions.node.split(".")[0]) < 20)
    stop("Node 20 or later is needed; get it from https://nodejs.org");
  if (process.platform === "win32")
    stop("Building needs Linux or macOS; on Windows, run `wsl --install` and build there.");
  const finished = join(folder, ".complete");
  if (existsSync(finished)) return;
  for (const [name, packages] of Object.entries(environments)) ensureEnvironment(join(folder, name), packages);
  pipInstall(toolchain.python, wheels);
  for (const archive of archives) await unpackArchive(archive, join(folder, archive.name));
  // Include paths must not reach the rest of site-packages or of conda's headers.
  const isSource = (/** @type {string} */ path) => !/\/(backend|test|reference|__pycache__)$|\.(py|pyi|so)$/.test(path);
  cpSync(onnxPackage, join(folder, "include/onnx"), { recursive: true, filter: isSource });
  cpSync(join(folder, "tools/include/nlohmann"), join(folder, "include/nlohmann"), { recursive: true });
  writeFileSync(finished, "");
}

/** @returns {string} the folder of ONNX's own test models, which its package makes from code on first use */
export function backendTests() {
  const tests = join(folder, "backend-tests");
  if (!existsSync(tests)) run(toolchain.python, [join(root, "scripts/lib/backend_tests.py"), tests]);
  return tests;
}
