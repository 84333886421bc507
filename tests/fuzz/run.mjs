// `node tests/fuzz/run.mjs` runs each target's seeds, and the inputs in cases/TARGET that once found a fault.
// `node tests/fuzz/run.mjs TARGET [SECONDS]` fuzzes, and leaves findings in build/fuzz/TARGET.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cmakeBuild } from "../../scripts/lib/cmake.mjs";
import { root, run, stop } from "../../scripts/lib/shell.mjs";
import { toolchain } from "../../scripts/lib/toolchain.mjs";
import { seeds } from "./seeds.mjs";

const [target, seconds = "600"] = process.argv.slice(2);
if (target && !(target in seeds)) stop(`The targets are ${Object.keys(seeds).join(", ")}.`);
const fuzzer = join(await cmakeBuild(target ? "fuzzing" : "sanitized", ["fuzzer"]), "fuzzer");
const fuzz = (name, args) =>
  run(fuzzer, ["-timeout=60", "-rss_limit_mb=3000", ...args], { env: { ...toolchain.env, ONNXSMITH_FUZZ: name } });

/** Gives the folder that it wrote the target's seeds to. */
function writeSeeds(name, place) {
  const folder = join(root, "build/fuzz", name, place);
  mkdirSync(folder, { recursive: true });
  for (const [index, bytes] of seeds[name]().entries()) writeFileSync(join(folder, `seed-${index}`), bytes);
  return folder;
}

if (target) {
  const findings = `-artifact_prefix=${join(root, "build/fuzz", target)}/`;
  fuzz(target, [`-max_total_time=${seconds}`, "-max_len=4096", findings, writeSeeds(target, "corpus")]);
} else {
  for (const name of Object.keys(seeds)) {
    const cases = [join(root, "tests/fuzz/cases", name)].filter((folder) => existsSync(folder));
    const inputs = [writeSeeds(name, "seeds"), ...cases].flatMap((folder) =>
      readdirSync(folder).map((file) => join(folder, file)),
    );
    fuzz(name, ["-verbosity=0", `-artifact_prefix=${root}build/fuzz/`, ...inputs]);
  }
}
