// The peers, the models and the stopwatch.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, run, step } from "../scripts/lib/shell.mjs";
import { cache, ensureEnvironment } from "../scripts/lib/toolchain.mjs";

export const work = join(root, "build/bench");
/** Emptied before each run. */
export const out = join(work, "out");
export const output = join(out, "out.onnx");
export const ours = [process.execPath, join(root, "dist/cli.js")];
const peers = join(cache, "peers-1");
export const python = join(peers, "python/bin/python");
const npmPeers = join(peers, "npm");

export function installPeers() {
  ensureEnvironment(join(peers, "python"), [
    "python=3.11",
    "onnx=1.22",
    "onnx-ir",
    "onnxslim=0.1.90",
    "onnxruntime=1.26=*cpu",
  ]);
  if (existsSync(join(npmPeers, "node_modules/onnxsim"))) return;
  step("Installing onnxsim");
  mkdirSync(npmPeers, { recursive: true });
  run("npm", ["install", "--prefix", npmPeers, "--ignore-scripts", "--no-audit", "--no-fund", "onnxsim@0.7.3"]);
}

/**
 * @param {"embedded" | "external" | "encoder"} kind See models.py.
 * @param {number} size
 * @param {string} [dtype] Of an embedded model, as NumPy names it.
 */
export function model(kind, size, dtype = "float32") {
  const path = join(work, `${kind}-${size}-${dtype}.onnx`);
  mkdirSync(work, { recursive: true });
  if (!existsSync(path)) run(python, ["bench/models.py", kind, String(size), dtype, path]);
  return path;
}

/**
 * The arguments that apply these steps, for our command and for the native program.
 * @param {string} input
 * @param {{ op: string, [argument: string]: unknown }} edit
 */
export function applying(input, edit) {
  const recipe = join(work, `${edit.op}.json`);
  writeFileSync(recipe, JSON.stringify({ version: 1, steps: [edit] }));
  return ["apply", input, output, "--recipe", recipe];
}

// A forked child inherits its parent's peak memory, so a small launcher takes the readings.
const launcher = `import resource, subprocess, sys, time
start = time.perf_counter()
try: done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=240)
except subprocess.TimeoutExpired: sys.exit("no result in 240 s")
if done.returncode: sys.exit(done.stderr.decode()[-300:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)`;

/**
 * The median time and the peak memory of a whole process. A run of over five seconds is not repeated.
 * @param {string[]} command
 * @param {number} [runs]
 */
export function measure(command, runs = 3) {
  const times = [];
  let megabytes = 0;
  while (times.length < runs && (times[0] ?? 0) < 5) {
    rmSync(out, { recursive: true, force: true });
    mkdirSync(out, { recursive: true });
    const printed = execFileSync(python, ["-S", "-c", launcher, ...command], {
      encoding: "utf8",
      stdio: "pipe",
      cwd: npmPeers,
    });
    const [seconds = NaN, peak = NaN] = printed.split(" ").map(Number);
    times.push(seconds);
    megabytes = Math.max(megabytes, peak);
  }
  return { seconds: times.sort((left, right) => left - right)[times.length >> 1] ?? NaN, megabytes };
}
