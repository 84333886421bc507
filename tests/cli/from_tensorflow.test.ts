import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { GraphWriter, int, nested } from "../support/graph_writer.js";
import { expectSameResults, floats, runInOrt } from "../support/judges.js";
import { temporaryFolder } from "../support/models.js";

function folderWithGraph(): string {
  const g = new GraphWriter();
  g.named("sum", "AddV2", [g.named("a", "Mfcc", [g.input("sound", [])]), g.input("b", null)]);
  g.named("y", "Neg", ["sum"]);
  const folder = temporaryFolder();
  writeFileSync(join(folder, "in.pb"), g.bytes());
  return folder;
}

test("converts between the named tensors, with the given shapes", async () => {
  const folder = folderWithGraph();
  const flags = "--input a:0 --input b --output sum,y --shape a:0=[N, 2] --shape b=2".split(" ");
  const { status, stdout } = cli(folder, "from-tensorflow", "in.pb", "out.onnx", ...flags);
  expect(status).toBe(0);
  expect(stdout).toContain("Output 'y:0': float32[N,2]");
  const feeds = { "a:0": floats([1, 2], [1, 2]), "b:0": floats([2], [10, 20]) };
  expectSameResults(await runInOrt(readFileSync(join(folder, "out.onnx")), feeds), {
    "sum:0": floats([1, 2], [11, 22]),
    "y:0": floats([1, 2], [-11, -22]),
  });
});

test("a refusal names the cause and writes nothing", () => {
  const folder = folderWithGraph();
  mkdirSync(join(folder, "saved"));
  writeFileSync(join(folder, "saved", "saved_model.pb"), Buffer.concat([int(1, 1), nested(2)]));
  for (const [input, cause] of Object.entries({ "in.pb": "Mfcc: 'a'", saved: "SavedModel" })) {
    const { status, stderr } = cli(folder, "from-tensorflow", input, "out.onnx");
    expect([status, existsSync(join(folder, "out.onnx"))]).toEqual([1, false]);
    expect(stderr).toContain(cause);
  }
});
