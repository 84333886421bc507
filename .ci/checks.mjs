// The linters and the acceptance suites, side by side. Each suite uses one core, and the longest come first.
import { runJobs } from "../scripts/lib/jobs.mjs";

const suites = [
  "files",
  "simplify",
  "batch",
  "compose",
  "formats",
  "verify",
  "surgery",
  "faults",
  "sizes",
  "targets",
  "bad_input",
  "tf_import",
  "released",
];

// Node reads these certificates at every start, and the suites start it thousands of times and never go online with it.
delete process.env.NODE_EXTRA_CA_CERTS;

await runJobs({
  Lint: ["npm", "run", "lint"],
  ...Object.fromEntries(suites.map((suite) => [`The suite ${suite}`, ["../shared/accept/run", suite]])),
  // With no folder of pretrained models, only its small exports are judged.
  "The suite transformer": ["env", "REAL_MODELS=/dev/null", "../shared/accept/run", "transformer"],
});
