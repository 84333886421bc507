// Ships the two files of ONNX Runtime that the package needs, in place of its 148 MB npm package, and a worker for each
// platform that loads them, and the process that holds onnxruntime-node. All their names start with "ort", which sets
// them apart from the core's download.
import { copyFileSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { root, writeIfChanged } from "../lib/shell.mjs";

const dist = join(root, "dist");
const wasm = "ort-wasm-simd-threaded.wasm";
const scriptName = "ort.wasm.bundle.min.mjs";
const source = dirname(fileURLToPath(import.meta.resolve(`onnxruntime-web/${wasm}`)));

copyFileSync(join(source, wasm), join(dist, wasm));
// Some hosts serve .mjs with the wrong type. The script names itself, and bundlers follow that name.
const script = readFileSync(join(source, scriptName), "utf8");
writeIfChanged(
  join(dist, "ort.js"),
  script.replace(/^\/\/# sourceMappingURL=.*$/m, "").replaceAll(scriptName, "ort.js"),
);

const workers = /** @type {const} */ ([
  ["node", "worker"],
  ["node", "process"],
  ["browser", "worker"],
]);
for (const [platform, kind] of workers) {
  await build({
    absWorkingDir: root,
    entryPoints: [`ts/platform/${platform}/runtime_${kind}.ts`],
    outfile: join(dist, `ort-${platform}-${kind}.js`),
    bundle: true,
    format: "esm",
    platform,
    target: "es2022",
    alias: { "onnxruntime-web/wasm": "./ort.js" },
    external: ["./ort.js"],
    logLevel: "warning",
  });
}
