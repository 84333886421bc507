// Builds the core, the package and the site into dist/.
// --quick skips wasm-opt, the type declarations and the site; add --site to keep the site.
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { generateTypeScript } from "./generate/typescript.mjs";
import { cmakeBuild } from "./lib/cmake.mjs";
import { readOperations } from "./lib/registry.mjs";
import { ensurePackages, root, runPackage, step } from "./lib/shell.mjs";
import { splitCore } from "./lib/split.mjs";
import { ensureToolchain } from "./lib/toolchain.mjs";

const { values: flags } = parseArgs({ options: { quick: { type: "boolean" }, site: { type: "boolean" } } });

await ensureToolchain();
ensurePackages();
const target = flags.quick ? "core_quick" : "core";
const folder = await cmakeBuild("wasm", [target]);
const glue = join(folder, `${target}.js`);
const parts = flags.quick ? { "core.wasm": join(folder, "core_quick.wasm") } : splitCore(folder);

step("Building the package");
mkdirSync(join(root, "dist"), { recursive: true });
for (const [name, path] of Object.entries(parts)) copyFileSync(path, join(root, "dist", name));
// A quick build has everything in its core, but bundlers still look for the second file.
if (flags.quick) writeFileSync(join(root, "dist/extras.wasm"), "");
generateTypeScript(await readOperations(glue));
// Imported late, since they need the npm dependencies.
await (await import("./lib/bundle.mjs")).bundlePackage(glue);
if (!flags.quick) runPackage("tsc", ["-p", "ts"]);
for (const file of readdirSync(join(root, "scripts/build")).sort()) {
  if (file !== "site.mjs" || flags.site || !flags.quick) await import(`./build/${file}`);
}
