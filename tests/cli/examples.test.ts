import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeEach, expect, test } from "vitest";
import { expectSameResults, type Feeds, floats, ort, runInOrt } from "../support/judges.js";
import { modelFrom, temporaryFolder, weight } from "../support/models.js";

const network = `g (float[1,3,4,4] image) => (float[1,5] scores)
  <${weight("kernel", [2, 3, 3, 3])}, int64[2] flat = {1, 8}, ${weight("dense", [8, 5])}, float gain = {2}> {
  features = Conv(image, kernel) active = Relu(features) same = Identity(active) row = Reshape(same, flat)
  logits = MatMul(row, dense) scores = Mul(logits, gain) }`;

let folder: string;

beforeEach(async () => {
  folder = temporaryFolder();
  await (await modelFrom(network)).save(join(folder, "in.onnx"));
});

function example(name: string, ...args: string[]): { status: number | null; stderr: string } {
  const script = fileURLToPath(new URL(`../../examples/${name}.mjs`, import.meta.url));
  const { status, stderr } = spawnSync(process.execPath, [script, ...args], { cwd: folder, encoding: "utf8" });
  return { status, stderr };
}

const succeeded = { status: 0, stderr: "" };
const image = floats([1, 3, 4, 4]);
const runFile = (name: string, feeds: Feeds) => runInOrt(new Uint8Array(readFileSync(join(folder, name))), feeds);

test("dynamic_batch", async () => {
  expect(example("dynamic_batch", "in.onnx", "out.onnx")).toEqual(succeeded);
  expect((await runFile("out.onnx", { image: floats([7, 3, 4, 4]) })).scores!.dims).toEqual([7, 5]);
});

test("verified_split", async () => {
  expect(example("verified_split", "in.onnx", "parts", "2")).toEqual(succeeded);
  const chained = await runFile("parts/part-2.onnx", await runFile("parts/part-1.onnx", { image }));
  expectSameResults(chained, await runFile("in.onnx", { image }));
});

test("add_preprocessing", async () => {
  expect(example("add_preprocessing", "in.onnx", "out.onnx")).toEqual(succeeded);
  const rgb = new ort.Tensor("uint8", new Uint8Array(48).fill(200), [1, 4, 4, 3]);
  const planes = [(200 - 123.675) / 58.395, (200 - 116.28) / 57.12, (200 - 103.53) / 57.375];
  const normalized = floats(
    [1, 3, 4, 4],
    planes.flatMap((value) => Array<number>(16).fill(value)),
  );
  expectSameResults(await runFile("out.onnx", { rgb }), await runFile("in.onnx", { image: normalized }));
});

test("build_step", async () => {
  const build = (step: object) => {
    writeFileSync(join(folder, "recipe.json"), JSON.stringify({ version: 1, steps: [step] }));
    return example("build_step", "recipe.json", "in.onnx", "out.onnx");
  };
  expect(build({ op: "setConstant", name: "gain", values: 3 })).toEqual({
    status: 1,
    stderr: expect.stringContaining("scores") as string,
  });
  expect(existsSync(join(folder, "out.onnx"))).toBe(false);
  expect(build({ op: "renameValue", from: "image", to: "pixels" })).toEqual(succeeded);
  expectSameResults(await runFile("out.onnx", { pixels: image }), await runFile("in.onnx", { image }));
});
