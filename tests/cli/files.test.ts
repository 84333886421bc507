// Where the commands may write, and what they make of repeated flags.
import { copyFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, test } from "vitest";
import { cli, cliPath, nodeAfter } from "../support/cli.js";
import { writeSparseModel } from "../support/large.js";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";

const text = `g (float[400] a, float[400] b) => (float[400] y) <${weight("w", [400])}> { s = Add(a, w)  y = Mul(s, b) }`;

async function folderWithModel(dataFile = "w.npy"): Promise<string> {
  const folder = temporaryFolder();
  await (await modelFrom(text)).save(join(folder, "in.onnx"), { dataFile });
  return folder;
}

function filesIn(path: string): Record<string, string> {
  return Object.fromEntries(readdirSync(path).map((name) => [name, readFileSync(join(path, name), "latin1")]));
}

test.each([
  ["sort-nodes in.onnx w.npy --single-file", "the data file of 'in.onnx'"],
  ["sort-nodes in.onnx link.npy", "the data file of 'in.onnx'"],
  ["sort-nodes other.json w.npy", "the data file of 'in.onnx'"],
  ["get-constant in.onnx w --out w.npy", "the data file of 'in.onnx'"],
  ["merge other.json in.onnx -o w.npy --side-by-side", "the data file of 'in.onnx'"],
  ["outline other.json ./other.json", "the model itself"],
  ["run in.onnx --out in.onnx", "the model itself"],
  ["run in.onnx --out a.npz --save-inputs a.npz", "Two outputs"],
  ["apply in.onnx recipe.json --recipe recipe.json", "an input of this command"],
])("%s is refused", async (line, cause) => {
  const folder = await folderWithModel();
  await (await modelFrom(text)).save(join(folder, "other.json"));
  writeFileSync(join(folder, "recipe.json"), '{"version": 1, "steps": []}');
  symlinkSync("w.npy", join(folder, "link.npy"));
  const before = filesIn(folder);
  expect(cli(folder, ...line.split(" "))).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  expect(filesIn(folder)).toEqual(before);
});

test("the input still opens after it has replaced the model whose data it reads", async () => {
  const folder = await folderWithModel("in.onnx.data");
  copyFileSync(join(folder, "in.onnx"), join(folder, "copy.onnx"));
  expect(cli(folder, "extract", "copy.onnx", "in.onnx", "--outputs", "s").status).toBe(0);
  expect(cli(folder, "diff", "copy.onnx", "copy.onnx").status).toBe(0);
});

test("a model with 1,200 data files is edited under a limit of 1,024 open files", async () => {
  const folder = temporaryFolder();
  const whole = closeAfterTest(await openModel(writeSparseModel(folder, 1200, 300)));
  expect(await whole.save(join(folder, "many.onnx"), { maxDataSize: 1200 })).toHaveLength(1201);
  const limited = (...args: string[]) => nodeAfter("ulimit -n 1024", folder, cliPath, ...args);
  expect(limited("sort-nodes", "many.onnx", "many.onnx", "--max-data-size", "500kB").status).toBe(0);
  expect(readdirSync(folder).filter((name) => name.startsWith("many"))).toHaveLength(4);
  expect(limited("diff", "large.onnx", "many.onnx").status).toBe(0);
});

test("a save finishes though standard error is closed", async () => {
  const folder = await folderWithModel();
  const { status } = nodeAfter("exec 2> >(:); wait $!", folder, cliPath, "sort-nodes", "in.onnx", "out.onnx");
  expect([status, readdirSync(folder).sort()]).toEqual([0, ["in.onnx", "out.onnx", "out.onnx.data", "w.npy"]]);
});

test("a repeated flag of a list is collected, under either of its names", async () => {
  const folder = await folderWithModel();
  const words = "set-input-type --name a --name b in.onnx out.onnx --dtype int32 --dtype int32".split(" ");
  expect(cli(folder, ...words).status).toBe(0);
  const { inputs } = await closeAfterTest(await openModel(join(folder, "out.onnx"))).info();
  expect(inputs.map(({ dtype }) => dtype)).toEqual(["int32", "int32"]);
  expect(cli(folder, "set-input-type", "in.onnx", "out.onnx", "--dtype", "int32").status).toBe(2);
});

test.each([
  ["rename-value in.onnx out.onnx --from a --to p --from b --to q", 2, "--from can be given only once"],
  ["setdim in.onnx out.onnx -d 2 --dim 3", 2, "--dim can be given only once"],
  ["add-output in.onnx out.onnx --name s --shape 1 400 --shape 400", 2, "--shape can be given only once"],
  ["remove-outputs in.onnx out.onnx --names y --prune --no-prune", 2, "--no-prune contradicts --prune"],
  ["run in.onnx --sizes N=1 --sizes N=2", 2, "--sizes names one thing twice"],
  ["set-shapes in.onnx out.onnx --inputs a=400 --inputs a=800", 1, "'a' is given twice"],
])("%s drops no value", async (line, status, cause) => {
  const folder = await folderWithModel();
  expect(cli(folder, ...line.split(" "))).toMatchObject({ status, stderr: expect.stringContaining(cause) });
});
