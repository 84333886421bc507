// The Python packages that the benchmark compares with or makes models with. Each set is installed on first use.
import { createHash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, step } from "../scripts/lib/shell.mjs";
import { cache, pipInstall, toolchain, wheels } from "../scripts/lib/toolchain.mjs";

export const packages = {
  peers: [...wheels, "onnx-ir==1.2.0", "onnxslim==0.1.99", "onnxsim==0.8.1", "netron==9.3.8"],
  torch: [
    ...wheels,
    "torch==2.16.0",
    "transformers==4.57.6",
    "onnxscript==0.7.2",
    "optimum-onnx==0.1.0",
    "timm==1.0.32",
    "scikit-image==0.26.0",
  ],
  tensorflow: [...wheels, "tensorflow-cpu==2.22.1", "keras==3.16.0"],
};

/**
 * TORCH_PYTHON and the like name an interpreter that has the set already.
 * @param {keyof typeof packages} set
 */
export function pythonWith(set) {
  const given = process.env[`${set.toUpperCase()}_PYTHON`];
  if (given) return given;
  const hash = createHash("sha256").update(packages[set].join()).digest("hex");
  const folder = join(cache, `bench-${set}-${hash.slice(0, 10)}`);
  const python = join(folder, "bin/python");
  if (!existsSync(join(folder, ".complete"))) {
    step(`Making an environment for ${set}`);
    run(toolchain.python, ["-m", "venv", "--clear", folder]);
    pipInstall(python, packages[set]);
    writeFileSync(join(folder, ".complete"), "");
  }
  return python;
}
