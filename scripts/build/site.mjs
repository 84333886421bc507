// The static site. All but the page itself lies in a folder named after its content, so no cache can mix two builds.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { openModel } from "onnxsmith";
import { rolldown } from "rolldown";
import { decoders } from "../lib/decoders.mjs";
import { exampleModelText } from "../lib/example-model.mjs";
import { root, step } from "../lib/shell.mjs";

const dist = join(root, "dist");
const site = join(dist, "site");

/** @param {import("esbuild").BuildOptions} options */
async function bundle(options) {
  const common = { absWorkingDir: root, outdir: site, bundle: true, minify: true, target: "es2022", tsconfigRaw: {} };
  const { outputFiles } = await build({ ...common, ...options, write: false });
  return outputFiles.map(({ path, contents }) => ({ name: basename(path), contents }));
}

/** Unlike esbuild, this leaves all that the start needs in one file, and splits off only what is loaded on demand. */
async function pageScripts() {
  const bundler = await rolldown({
    cwd: root,
    input: { page: "web/main.tsx" },
    platform: "browser",
    tsconfig: false,
    external: Object.values(decoders),
    makeAbsoluteExternalsRelative: false,
    preserveEntrySignatures: false,
    transform: { target: "es2022", jsx: { runtime: "automatic", importSource: "preact/compat" } },
    resolve: {
      extensionAlias: { ".js": [".ts", ".tsx", ".js"] },
      alias: {
        // Preact has React's interface, and starts in a fifth of the time.
        react: "preact/compat",
        "react-dom": "preact/compat",
        "onnxsmith/tensorflow": join(dist, "browser-tensorflow.js"),
        onnxsmith: join(dist, "browser.js"),
      },
    },
  });
  const { output } = await bundler.generate({ format: "esm", minify: true });
  await bundler.close();
  return output.map((file) => ({ name: file.fileName, contents: "code" in file ? file.code : file.source }));
}

async function exampleModel() {
  const model = await openModel(new TextEncoder().encode(exampleModelText()), { name: "example.onnxtxt" });
  const contents = await model.toBytes();
  model.close();
  return { name: "example.onnx", contents };
}

/** Gives a bundle's text, and the hash by which the page's policy allows it. @param {string} entry */
async function inlined(entry) {
  const [file] = await bundle({ entryPoints: [entry] });
  const text = new TextDecoder().decode(file?.contents);
  return { text, hash: `sha256-${createHash("sha256").update(text).digest("base64")}` };
}

/** The small parts go inside, since each request delays the first picture. */
async function pageText() {
  const [style, script] = await Promise.all([inlined("web/styles/index.css"), inlined("web/head-start.ts")]);
  return readFileSync(join(root, "web/index.html"), "utf8")
    .replace("STYLE_HASH", style.hash)
    .replace("SCRIPT_HASH", script.hash)
    .replace("ICON_ADDRESS", `data:image/svg+xml;base64,${readFileSync(join(root, "web/icon.svg"), "base64")}`)
    .replace("<style>", (tag) => tag + style.text)
    .replace(/<script data-assets.*?>/, (tag) => tag + script.text);
}

step("Building the site");
const page = [...(await pageScripts()), ...(await bundle({ entryPoints: ["dist/browser-worker.js"], format: "esm" }))];
// What the package loads by address, from beside its own script.
const loaded = readdirSync(dist)
  .filter((name) => /\.wasm$|^(ort|ort-browser-worker|decoder-\w+)\.js$/.test(name))
  .map((name) => ({ name, contents: readFileSync(join(dist, name)) }));
const assets = [...page, ...loaded, await exampleModel()];
const html = await pageText();
const hash = assets.reduce((sum, { contents }) => sum.update(contents), createHash("sha256").update(html));
const folder = `assets-${hash.digest("hex").slice(0, 10)}`;

/** @param {boolean} ofRuntime */
const paths = (ofRuntime) =>
  assets.filter(({ name }) => /^(ort|decoder)/.test(name) === ofRuntime).map(({ name }) => `${folder}/${name}`);
const offline = await bundle({
  entryPoints: ["web/offline/offline.ts"],
  define: {
    SITE_VERSION: JSON.stringify(folder),
    FILES_KEPT_AT_ONCE: JSON.stringify(["./", ...paths(false)]),
    FILES_KEPT_ON_USE: JSON.stringify(paths(true)),
  },
});

rmSync(site, { recursive: true, force: true });
mkdirSync(join(site, folder), { recursive: true });
for (const { name, contents } of assets) writeFileSync(join(site, folder, name), contents);
for (const { name, contents } of offline) writeFileSync(join(site, name), contents);
writeFileSync(join(site, "index.html"), html.replaceAll('"assets/', `"${folder}/`));
