import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../scripts/lib/shell.mjs";
import type { Finished } from "../support/cli.js";

/** The tests use the sanitized build, which spares a third compilation. NATIVE_BUILD may name another. */
export const buildFolder = join(root, "build", process.env.NATIVE_BUILD ?? "sanitized");
export const program = join(buildFolder, "onnxsmith-native");
if (!existsSync(program)) throw new Error(`${program} is missing: run \`npm run build:native -- --sanitized\`.`);

/** With no PATH, so it can find no Node. A sanitizer's report gives a status that no command has. */
export const bareEnvironment = { ASAN_OPTIONS: "exitcode=99", UBSAN_OPTIONS: "exitcode=99" };

export function native(folder: string, ...args: string[]): Finished {
  const options = { cwd: folder, env: bareEnvironment, encoding: "utf8", maxBuffer: 1 << 28 } as const;
  const { status, stdout, stderr } = spawnSync(program, args, options);
  return { status, stdout, stderr };
}
