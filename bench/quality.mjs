// How good the results are. The scripts in quality/ judge them in Python, and print Markdown.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { root } from "../scripts/lib/shell.mjs";
import { backendTests, cache, toolchain } from "../scripts/lib/toolchain.mjs";
import { packages, pythonWith } from "./peers.mjs";
import { settings, sized } from "./settings.mjs";

const scripts = join(root, "bench/quality");

/** @param {string} python @param {string} script @param {string} few What --small picks. @param {string[]} args */
function outputOf(python, script, few, ...args) {
  const env = { ...process.env, NODE: process.execPath, ONLY: settings.only ?? sized("", few) };
  const line = ["-B", join(scripts, script), ...args];
  return execFileSync(python, line, { env, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }).trim();
}

const fewExports = "unet";

/**
 * Exporting takes minutes, so the models are kept for as long as what describes them stays the same.
 * @param {string} script It takes the folder to fill.
 * @param {string} few
 * @param {string} [description] The file that lists the models.
 */
function exported(script, few, description = script) {
  const recipe = [readFileSync(join(scripts, description), "utf8"), packages.torch];
  const folder = join(cache, `bench-exports-${createHash("sha256").update(recipe.join()).digest("hex").slice(0, 10)}`);
  outputOf(pythonWith("torch"), script, few, folder);
  return folder;
}

const torchExports = () => exported("export.py", fewExports, "architectures.py");

export function quantizers() {
  const few = "ResNet";
  return outputOf(pythonWith("peers"), "quantizers.py", few, exported("pretrained.py", few));
}

export const fusing = () => outputOf(pythonWith("torch"), "fusing.py", "MiniLM", join(cache, "bench-transformers"));

export function operators() {
  const further = settings.models ? [resolve(settings.models)] : [];
  return outputOf(pythonWith("peers"), "operator_counts.py", fewExports, torchExports(), ...further);
}

export const sizes = () => outputOf(toolchain.python, "sizes.py", fewExports, torchExports());

export const backendSimplify = () => outputOf(toolchain.python, "backend.py", "test_re", "simplify", backendTests());

export const backendShapes = () => outputOf(toolchain.python, "backend.py", "test_re", "shapes", backendTests());

export const tensorflow = () => outputOf(pythonWith("tensorflow"), "keras_networks.py", "^MobileNet ");
