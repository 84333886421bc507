import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { modelFrom, temporaryFolder } from "../support/models.js";

async function folderWithModel(): Promise<string> {
  const folder = temporaryFolder();
  const model = await modelFrom(`g (float[1,1,2,3] x) => (float[1,1,2,3] y)
    <float[2,3] w = {0.1, 2, 3, 4, 5, 6}, int64 big = {9223372036854775807}> {
    [scale] a = Mul(x, w)  [pool] y = MaxPool<kernel_shape = [1, 1]>(a)
  }`);
  await model.save(join(folder, "in.onnx"));
  return folder;
}

test("get-constant prints exact JSON, and its .npy file sets a constant", async () => {
  const folder = await folderWithModel();
  expect(cli(folder, "get-constant", "in.onnx", "big").stdout).toBe("9223372036854775807\n");
  cli(folder, "get-constant", "in.onnx", "w", "--out", "w.npy");
  cli(folder, "set-constant", "in.onnx", "out.onnx", "--name", "w", "--file", "w.npy", "--shape", "3x1x2", "--force");
  expect(JSON.parse(cli(folder, "get-constant", "out.onnx", "w").stdout)).toEqual([[[0.1, 2]], [[3, 4]], [[5, 6]]]);
});

test("a refused get-constant writes no file", async () => {
  const folder = await folderWithModel();
  const { status, stderr } = cli(folder, "get-constant", "in.onnx", "a", "--out", "a.npy");
  expect([status, existsSync(join(folder, "a.npy"))]).toEqual([1, false]);
  expect(stderr).toContain("'a' is not a constant");
});

test("nodes and attributes are taken as people type them", async () => {
  const folder = await folderWithModel();
  cli(folder, "set-attribute", "in.onnx", "in.onnx", "--node", "pool", "--name", "kernel_shape", "--value", "(2, 2)");
  cli(folder, "add-node", "in.onnx", "in.onnx", "--op-type", "Concat", "--inputs", "a,x", "--attributes", "axis=-1");
  const { nodes } = JSON.parse(cli(folder, "find-nodes", "in.onnx", "--reads", "a").stdout) as { nodes: unknown[] };
  expect(nodes).toMatchObject([
    { attributes: { kernel_shape: [2, 2] } },
    { inputs: ["a", "x"], attributes: { axis: -1 } },
  ]);
});
