// The split into modules, which only the full build makes: `npm run build`.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type * as Package from "onnxsmith";
import { beforeEach, expect, test, vi } from "vitest";
import { modulesOnDemand } from "../../scripts/lib/modules.mjs";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";
import { root } from "./installed.js";

const dist = join(root, "dist");
const text = `g (float[1,2,6,6] x) => (float[1,4] y) <${weight("k", [2, 2, 3, 3])}, ${weight("w", [32, 4])}, int64[2] flat = {1, 32}> {
  c = Conv(x, k) a = Identity(c) r = Relu(a) f = Reshape(r, flat) m = MatMul(f, w) y = Softmax(m) }`;

let copy: string;
let bytes: Uint8Array;
const restore = (...modules: string[]): void =>
  modules.forEach((name) => cpSync(join(dist, `${name}.wasm`), join(copy, `${name}.wasm`)));

// Each test has a copy of the package that has only its core.
beforeEach(async () => {
  bytes = await (await modelFrom(text)).toBytes();
  copy = join(temporaryFolder(), "dist");
  mkdirSync(copy);
  for (const file of readdirSync(dist)) if (/^(node|cli).*\.js$/.test(file)) cpSync(join(dist, file), join(copy, file));
  writeFileSync(join(copy, "package.json"), '{"type": "module"}');
  restore("core");
});

async function open(options: Package.OpenOptions = {}): Promise<Package.Model> {
  const { openModel } = (await import(join(copy, "node.js"))) as typeof Package;
  return closeAfterTest(await openModel(bytes, options));
}

test("the core is at most 1.0 MB gzipped, and larger than any other module", () => {
  const sizeOf = (name: string): number => gzipSync(readFileSync(join(dist, `${name}.wasm`)), { level: 9 }).length;
  expect(sizeOf("core")).toBeLessThanOrEqual(1_000_000);
  for (const name of modulesOnDemand()) expect(sizeOf(name), name).toBeLessThan(sizeOf("core"));
});

test("the core alone opens, inspects, draws and saves", async () => {
  const model = await open();
  expect((await model.info()).nodeCount).toBe(6);
  expect((await model.check()).ok).toBe(true);
  expect(await model.query("graphView")).toHaveProperty("width");
  expect(await model.toBytes()).toEqual(bytes);
});

test.each([
  [["editing"], { op: "renameValue", from: "x", to: "image" }],
  [["sizes"], { op: "setDim" }],
  [["simplify", "text"], { op: "simplify" }],
  [["extras"], { op: "convertOpset", version: 21 }],
  [["compose"], { op: "extract", outputs: ["r"] }],
])("%j must be loaded for %j, and is then enough", async (modules, step) => {
  const model = await open();
  const recipe = { version: 1, steps: [step] } as Package.Recipe;
  restore("shared");
  await expect(model.apply(recipe)).rejects.toMatchObject({ code: "MODULE_UNAVAILABLE" });
  restore(...modules);
  await model.apply(recipe);
  expect(await model.toBytes()).not.toEqual(bytes);
});

// A signal moves the model to a worker.
const inWorker = { signal: new AbortController().signal };

test.each([
  ["missing", undefined, {}],
  ["missing in a worker", undefined, inWorker],
  ["cut short", () => readFileSync(join(dist, "simplify.wasm")).subarray(0, 5000), {}],
  ["a server's page", () => "<!doctype html><title>Not found</title>", inWorker],
  ["another program", () => Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0), {}],
])("a module that is %s is reported as that, changes nothing, and is tried again", async (_, content, options) => {
  const onRecover = vi.fn();
  const model = await open({ onRecover });
  restore(...modulesOnDemand());
  await model.renameValue({ from: "x", to: "image" }, options);
  const before = await model.toBytes();
  // What has been loaded is not needed again, though the edit is replayed.
  for (const name of ["editing", "simplify"]) rmSync(join(copy, `${name}.wasm`));
  if (content) writeFileSync(join(copy, "simplify.wasm"), content());
  const recipe: Package.Recipe = { version: 1, steps: [{ op: "renameValue", from: "y", to: "z" }, { op: "simplify" }] };
  await expect(model.apply(recipe, options)).rejects.toMatchObject({
    code: "MODULE_UNAVAILABLE",
    message: expect.stringContaining("Cannot load simplify.wasm"),
    details: { module: "simplify" },
  });
  expect(await model.toBytes()).toEqual(before);
  restore("simplify");
  await model.apply(recipe, options);
  expect((await model.info()).nodeCount).toBe(5);
  expect(onRecover).not.toHaveBeenCalled();
});

test.each([
  ["core.wasm", "core"],
  ["node-worker.js", "worker"],
])("so is a missing %s", async (file, module) => {
  rmSync(join(copy, file));
  await expect(open(inWorker)).rejects.toMatchObject({ code: "MODULE_UNAVAILABLE", details: { module } });
  cpSync(join(dist, file), join(copy, file));
  expect((await (await open(inWorker)).info()).nodeCount).toBe(6);
});

test("so is a missing script", async () => {
  const model = await open();
  for (const file of readdirSync(copy)) if (file.startsWith("node-run-")) rmSync(join(copy, file));
  await expect(model.run()).rejects.toMatchObject({ code: "MODULE_UNAVAILABLE", details: { module: "run" } });
});

test("the command says which module is missing, and writes nothing", () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "in.onnx"), bytes);
  restore("shared");
  const line = [join(copy, "cli.js"), "simplify", "in.onnx", "out.onnx"];
  const { status, stderr } = spawnSync(process.execPath, line, { cwd: folder, encoding: "utf8" });
  expect([status, stderr]).toEqual([1, expect.stringContaining("Error: Cannot load simplify.wasm")]);
  expect(readdirSync(folder)).toEqual(["in.onnx"]);
});
