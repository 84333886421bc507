// The programs, the models and the stopwatch.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "../scripts/lib/shell.mjs";
import { toolchain } from "../scripts/lib/toolchain.mjs";
import { settings } from "./settings.mjs";
import { median } from "./table.mjs";

export const work = join(root, "build/bench");
/** Emptied before each run. */
export const out = join(work, "out");
export const output = join(out, "out.onnx");
export const ours = [process.execPath, join(root, "dist/cli.js")];
const patienceSeconds = 240;

let nativeIsBuilt = settings["skip-build"];

export function native() {
  if (!nativeIsBuilt) run(process.execPath, ["scripts/build-native.mjs"]);
  nativeIsBuilt = true;
  return join(root, "build/onnxsmith-native");
}

/**
 * @param {"embedded" | "external" | "encoder"} kind See models.py.
 * @param {number} size
 * @param {string} [dtype] Of an embedded model, as NumPy names it.
 */
export function model(kind, size, dtype = "float32") {
  const path = join(work, `${kind}-${size}-${dtype}.onnx`);
  mkdirSync(work, { recursive: true });
  if (!existsSync(path)) run(toolchain.python, ["bench/models.py", kind, String(size), dtype, path]);
  return path;
}

/**
 * The arguments that apply this step, for our command and for the native program.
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
try: done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=${patienceSeconds})
except subprocess.TimeoutExpired: sys.exit("No result in ${patienceSeconds} s")
if done.returncode: sys.exit("Failed: " + (done.stderr.decode().strip().splitlines() or [str(done.returncode)])[-1])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))`;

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
    const done = spawnSync(toolchain.python, ["-S", "-c", launcher, ...command], { encoding: "utf8" });
    if (done.status !== 0) throw new Error(done.stderr.trim().split("\n").at(-1));
    const [seconds = NaN, peak = NaN] = done.stdout.split(" ").map(Number);
    times.push(seconds);
    megabytes = Math.max(megabytes, peak);
  }
  return { seconds: median(times), megabytes: Math.round(megabytes) };
}
