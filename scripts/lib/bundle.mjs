// Bundles ts/ into dist/, once for Node and once for browsers.
import { chmodSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { decoders } from "./decoders.mjs";
import { root } from "./shell.mjs";

const dist = join(root, "dist");

/**
 * Everything lands in one folder, so `new URL("./core.wasm", import.meta.url)` holds in every chunk.
 * @param {"node" | "browser"} platform
 * @param {string} glue
 * @param {Record<string, string>} entries
 * @param {import("esbuild").BuildOptions} [options]
 */
function bundle(platform, glue, entries, options = {}) {
  return build({
    absWorkingDir: root,
    entryPoints: Object.entries(entries).map(([out, path]) => ({ out, in: `ts/${path}` })),
    outdir: dist,
    bundle: true,
    splitting: true,
    chunkNames: `${platform}-[name]-[hash]`,
    format: "esm",
    platform,
    target: "es2022",
    alias: {
      "#platform": `./ts/platform/${platform}/index.ts`,
      "#host": `./ts/platform/${platform}/host.ts`,
      "#core": glue,
      ...decoders,
    },
    external: Object.values(decoders),
    logLevel: "warning",
    ...options,
  });
}

function bundleDecoders() {
  const entryPoints = Object.entries(decoders).map(([name, file]) => ({ in: name, out: basename(file, ".js") }));
  return build({
    absWorkingDir: root,
    entryPoints,
    outdir: dist,
    bundle: true,
    format: "esm",
    minify: true,
    target: "es2022",
  });
}

/** @param {string} glue Emscripten's JavaScript. */
export async function bundlePackage(glue) {
  for (const file of readdirSync(dist)) if (/^(node|browser)\b.*\.js$/.test(file)) rmSync(join(dist, file));
  // commander is CommonJS, and requires Node's own modules.
  const banner = {
    js: '#!/usr/bin/env node\nimport { createRequire } from "node:module";\nconst require = createRequire(import.meta.url);',
  };
  const entries = (/** @type {"node" | "browser"} */ platform) => ({
    [platform]: "index.ts",
    [`${platform}-tensorflow`]: "tensorflow/index.ts",
  });
  await Promise.all([
    bundleDecoders(),
    bundle("node", glue, { ...entries("node"), "node-worker": "platform/node/worker.ts" }),
    bundle("node", glue, { cli: "cli/main.ts" }, { banner, splitting: false }),
    bundle("browser", glue, entries("browser")),
    bundle("browser", glue, { "browser-worker": "platform/browser/worker.ts" }, { splitting: false }),
  ]);
  chmodSync(join(dist, "cli.js"), 0o755);
}
