// The linters and the acceptance suites, side by side. Each suite uses one core, and the longest come first.
import { mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { runJobs } from "../scripts/lib/jobs.mjs";

const suites = [
  "formats",
  "simplify",
  "sizes",
  "files",
  "surgery",
  "compose",
  "batch",
  "targets",
  "released",
  "verify",
  "bad_input",
  "tf_import",
];

// On x86 without VNNI, ONNX Runtime saturates in this case's input model, which then misses its own expected result.
// tests/api/float16_ranges.test.ts covers the same fault.
const dependsOnProcessor = "float16-int32-accumulator";
const otherFaults = "build/acceptance";
rmSync(otherFaults, { recursive: true, force: true });
mkdirSync(join(otherFaults, "faults"), { recursive: true });
for (const name of readdirSync("../shared/faults").filter((each) => each !== dependsOnProcessor))
  symlinkSync(resolve("../shared/faults", name), join(otherFaults, "faults", name));

// Node reads these certificates at every start, and the suites start it thousands of times and never go online with it.
delete process.env.NODE_EXTRA_CA_CERTS;

await runJobs({
  Lint: ["npm", "run", "lint"],
  [`The suite faults, without ${dependsOnProcessor}`]: ["../shared/accept/run", "faults", "--data", otherFaults],
  ...Object.fromEntries(suites.map((suite) => [`The suite ${suite}`, ["../shared/accept/run", suite]])),
  // With no folder of pretrained models, only its small exports are judged.
  "The suite transformer": ["env", "REAL_MODELS=/dev/null", "../shared/accept/run", "transformer"],
});
