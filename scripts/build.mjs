// Builds the core, the package and the site into dist/.
// --quick skips wasm-opt, the type declarations and the site; add --site to keep the site.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { generateTypeScript } from "./generate/typescript.mjs";
import { cmakeBuild } from "./lib/cmake.mjs";
import { modulesOnDemand } from "./lib/modules.mjs";
import { readOperations } from "./lib/registry.mjs";
import { ensurePackages, root, runPackage, step, writeIfChanged } from "./lib/shell.mjs";
import { splitCore } from "./lib/split.mjs";
import { ensureToolchain } from "./lib/toolchain.mjs";

const { values: flags } = parseArgs({ options: { quick: { type: "boolean" }, site: { type: "boolean" } } });

await ensureToolchain();
ensurePackages();
const target = flags.quick ? "core_quick" : "core";
const folder = await cmakeBuild("wasm", [target]);
const glue = join(folder, `${target}.js`);
const modules = modulesOnDemand();
const parts = flags.quick ? undefined : splitCore(folder);

step("Building the package");
const dist = join(root, "dist");
mkdirSync(dist, { recursive: true });
for (const file of readdirSync(dist)) if (file.endsWith(".wasm")) rmSync(join(dist, file));
copyFileSync(parts ? join(parts, "core.wasm") : join(folder, "core_quick.wasm"), join(dist, "core.wasm"));
for (const file of modules.map((name) => `${name}.wasm`)) {
  // A quick build has everything in its core, but bundlers still look for the other files.
  writeFileSync(join(dist, file), parts ? readFileSync(join(parts, file)) : "");
}
// Bundlers look for exactly this expression.
const addresses = modules.map((name) => `  ${name}: new URL("./${name}.wasm", import.meta.url).href,\n`).join("");
writeIfChanged(
  join(root, "ts/generated/modules.ts"),
  `export const moduleAddresses = (): Record<string, string> => ({\n${addresses}});\n`,
);
generateTypeScript(await readOperations(glue));
// Imported late, since they need the npm dependencies.
await (await import("./lib/bundle.mjs")).bundlePackage(glue);
if (!flags.quick) runPackage("tsc", ["-p", "ts"]);
for (const file of readdirSync(join(root, "scripts/build")).sort()) {
  if (file !== "site.mjs" || flags.site || !flags.quick) await import(`./build/${file}`);
}
