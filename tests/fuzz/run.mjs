// `node tests/fuzz/run.mjs` replays the inputs in cases/, each of which once found a fault.
// `node tests/fuzz/run.mjs TARGET [SECONDS]` fuzzes, and leaves findings in build/fuzz/TARGET.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cmakeBuild } from "../../scripts/lib/cmake.mjs";
import { root, run, stop } from "../../scripts/lib/shell.mjs";
import { toolchain } from "../../scripts/lib/toolchain.mjs";
import { seeds } from "./seeds.mjs";

const [target, seconds = "600"] = process.argv.slice(2);
if (target && !(target in seeds)) stop(`The targets are ${Object.keys(seeds).join(", ")}.`);
const fuzzer = join(await cmakeBuild("sanitized", ["fuzzer"]), "fuzzer");
const fuzz = (name, args) =>
  run(fuzzer, ["-timeout=60", "-rss_limit_mb=3000", ...args], { env: { ...toolchain.env, ONNXSMITH_FUZZ: name } });

if (target) {
  const folder = join(root, "build/fuzz", target);
  mkdirSync(join(folder, "corpus"), { recursive: true });
  for (const [index, bytes] of seeds[target]().entries()) writeFileSync(join(folder, "corpus", `seed-${index}`), bytes);
  fuzz(target, [`-max_total_time=${seconds}`, "-max_len=4096", `-artifact_prefix=${folder}/`, join(folder, "corpus")]);
} else {
  const cases = join(root, "tests/fuzz/cases");
  for (const name of readdirSync(cases))
    fuzz(
      name,
      readdirSync(join(cases, name)).map((file) => join(cases, name, file)),
    );
}
