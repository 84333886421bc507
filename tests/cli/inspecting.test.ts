import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { modelFrom, temporaryFolder, weight } from "../support/models.js";

const sound = `g (float[N,20] x) => (float[N,20] y) <${weight("w", [20, 20])}> { h = MatMul(x, w) y = Relu(h) }`;

async function folderWith(text: string) {
  const folder = temporaryFolder();
  const model = await modelFrom(text);
  writeFileSync(join(folder, "in.onnx"), await model.toBytes());
  return { folder, model, read: (name: string) => readFileSync(join(folder, name)) };
}

test("info prints the tables, or the API's object", async () => {
  const { folder, model } = await folderWith(sound);
  expect(cli(folder, "info", "in.onnx").stdout).toBe(`# in.onnx\n\n${(await model.infoMarkdown()).text}`);
  const printed: unknown = JSON.parse(cli(folder, "info", "in.onnx", "--json", "--symbols", "N=8").stdout);
  expect(printed).toEqual(await model.info({ symbols: { N: 8 } }));
});

test("check fails on an error and says how to repair it", async () => {
  const { folder } = await folderWith("g (float[2] x) => (float[2] y) { y = Neg(a) a = Relu(x) }");
  const failed = cli(folder, "check", "in.onnx");
  expect(failed.status).toBe(1);
  expect(failed.stdout).toContain("Repair: onnxsmith sort-nodes IN OUT");
  cli(folder, "sort-nodes", "in.onnx", "in.onnx");
  expect(cli(folder, "check", "in.onnx", "--static")).toMatchObject({ status: 0, stdout: "No problems found.\n" });
  writeFileSync(join(folder, "ops.txt"), "Relu\n");
  const limited = cli(folder, "check", "in.onnx", "--allow-ops", "ops.txt");
  expect(limited.status).toBe(1);
  expect(limited.stdout).toContain("The operator Neg is not");
});

test("convert goes through each form and back, also over its own input", async () => {
  const { folder, read } = await folderWith(sound);
  for (const [from, to] of [
    ["in.onnx", "a.JSON"],
    ["a.JSON", "a.JSON"],
    ["a.JSON", "b.onnxtxt"],
    ["b.onnxtxt", "out.onnx"],
  ] as const)
    expect(cli(folder, "convert", from, to).status).toBe(0);
  expect(read("out.onnx")).toEqual(read("in.onnx"));
  expect(cli(folder, "convert", "in.onnx", "out.pdf").status).toBe(2);
});

test("a refused conversion leaves the old file, and nothing else", () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "in.json"), '{"graph": {"node": [{"opType": "a-b"}]}}');
  writeFileSync(join(folder, "out.onnxtxt"), "earlier work");
  expect(cli(folder, "convert", "in.json", "out.onnxtxt").status).toBe(1);
  expect(cli(folder, "outline", "in.json", "./in.json").status).toBe(1);
  expect(readFileSync(join(folder, "out.onnxtxt"), "utf8")).toBe("earlier work");
  expect(readdirSync(folder).sort()).toEqual(["in.json", "out.onnxtxt"]);
});

test("outline and draw write their files", async () => {
  const { folder, model, read } = await folderWith(sound);
  cli(folder, "outline", "in.onnx", "out.json");
  expect(JSON.parse(read("out.json").toString())).toEqual(await model.outline());
  cli(folder, "draw", "in.onnx", "out.dot", "--style", "color=blue");
  expect(read("out.dot").toString()).toMatch(/^digraph "g" \{\n {2}rankdir=LR;\n {2}op0 \[color="blue"/);
  cli(folder, "draw", "in.onnx", "out.svg");
  expect(read("out.svg").toString()).toContain("MatMul");
  expect(cli(folder, "draw", "in.onnx", "bad.dot", "--rankdir", "TP").status).toBe(2);
  expect(existsSync(join(folder, "bad.dot"))).toBe(false);
});
