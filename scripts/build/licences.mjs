// Collects the licence texts of the third-party software that NOTICE lists.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root, stop, writeIfChanged } from "../lib/shell.mjs";
import { toolchain } from "../lib/toolchain.mjs";

const read = (/** @type {string[]} */ ...path) => readFileSync(join(...path), "utf8");
const { emscripten } = toolchain;

/**
 * For MIT software that comes to us without a licence file. Emscripten's own states the same terms.
 * @param {string} holder
 */
function mitLicence(holder) {
  const terms = /Permission is hereby granted[^]*?THE SOFTWARE\.\n/.exec(read(emscripten, "LICENSE"))?.[0];
  return `MIT License\n\nCopyright (c) ${holder}\n\n${terms ?? stop("Emscripten's licence has changed.")}`;
}

/** @type {Record<string, string>} */
const licences = {
  ONNX: `Copyright (c) ONNX Project Contributors\n\n${read(root, "LICENSE")}`,
  "Protocol Buffers": read(toolchain.folder, "protobuf/LICENSE"),
  "JSON for Modern C++": mitLicence("2013-2025 Niels Lohmann"),
  Emscripten: read(emscripten, "LICENSE"),
  musl: read(emscripten, "system/lib/libc/musl/COPYRIGHT"),
  "LLVM's runtime libraries": read(emscripten, "system/lib/libcxx/LICENSE.TXT"),
  "ONNX Runtime": mitLicence("Microsoft Corporation"),
};

const bundled = [
  "commander",
  "fflate",
  "client-zip",
  "preact",
  "@tanstack/react-virtual",
  "d3-zoom",
  "flatbush",
  "exifr",
  "fast-png",
  "jpeg-js",
  "wavefile",
];
for (const name of bundled) {
  const folder = join(root, "node_modules", name);
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry)) ?? stop(`${name} has no licence file.`);
  licences[name] = read(folder, file);
  const dependencies = Object.keys(JSON.parse(read(folder, "package.json")).dependencies ?? {});
  bundled.push(...dependencies.filter((dependency) => !bundled.includes(dependency)));
}

const sections = Object.entries(licences).map(([name, text]) => `${"=".repeat(80)}\n${name}\n\n${text.trim()}\n`);
writeIfChanged(join(root, "dist/THIRD_PARTY_LICENSES.txt"), sections.join("\n"));
