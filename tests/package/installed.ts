// A project outside the checkout that has only the packed tarball installed.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openModel } from "onnxsmith";
import { expect } from "vitest";
import { floats, runInOrt } from "../support/judges.js";
import { weight } from "../support/models.js";

export const root = fileURLToPath(new URL("../..", import.meta.url));

export interface Project {
  folder: string;
  tarball: string;
  /** Gives standard output, and throws unless the program succeeds. */
  run(program: string, ...args: string[]): string;
  remove(): void;
}

function runIn(cwd: string, program: string, args: string[], env = process.env): string {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: "utf8", maxBuffer: 1 << 26 });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed:\n${stdout}${stderr}`);
  return stdout;
}

export function installPackage(): Project {
  const base = realpathSync(mkdtempSync(join(tmpdir(), "onnxsmith-package-")));
  const listing = runIn(root, "npm", ["pack", "--ignore-scripts", "--json", "--pack-destination", base]);
  const [packed] = JSON.parse(listing) as [{ filename: string }];
  const [folder, tarball] = [join(base, "app"), join(base, packed.filename)];
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  cpSync(join(root, "examples"), folder, { recursive: true });
  cpSync(join(root, "examples/browser"), folder, { recursive: true });
  // With empty caches and no network, neither the toolchain nor any dependency can be had.
  const env = { ...process.env, XDG_CACHE_HOME: join(base, "cache"), npm_config_cache: join(base, "npm") };
  const run = (program: string, ...args: string[]) => runIn(folder, program, args, env);
  run("npm", "install", "--offline", "--no-audit", "--no-fund", tarball);
  return { folder, tarball, run, remove: () => rmSync(base, { recursive: true, force: true }) };
}

// Its float16 output reaches JavaScript as a Float16Array in browsers, and as bits in Node 20.
const classifier = `g (float[1,2,2] x) => (float[1,3] y, float16[1,3] half) <int64[2] flat = {1, 4}, ${weight("w", [4, 3])}> {
  row = Reshape(x, flat) y = MatMul(row, w) half = Cast<to = 10>(y) }`;

export async function writeClassifier({ folder }: Project): Promise<void> {
  const text = `<ir_version: 9, opset_import: ["": 18]> ${classifier}`;
  using model = await openModel(new TextEncoder().encode(text), { name: "model.onnxtxt" });
  await model.save(join(folder, "model.onnx"));
}

export const tool = (name: string): string => join(root, "node_modules/.bin", name);

export async function expectBatched(path: string): Promise<void> {
  expect((await runInOrt(new Uint8Array(readFileSync(path)), { x: floats([5, 2, 2]) })).y!.dims).toEqual([5, 3]);
}
