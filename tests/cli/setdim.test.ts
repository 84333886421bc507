import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "../support/cli.js";
import { modelFrom, temporaryFolder, weight } from "../support/models.js";

test("setdim takes OnnxSharp's flags, and writes nothing when it refuses", async () => {
  const folder = temporaryFolder();
  const model = await modelFrom(
    `g (float[1,3] x) => (float[1,2] y) <${weight("w", [3, 2])}> { [project] y = MatMul(x, w) }`,
  );
  await model.save(join(folder, "in.onnx"));

  const dynamic = cli(folder, "setdim", "in.onnx", "dynamic.onnx");
  expect(dynamic.stderr).toContain("Setting dimension at 0 to 'N'");
  expect(dynamic.stdout).toContain("Output 'y' is now float32[N,2]");
  expect(cli(folder, "setdim", "dynamic.onnx", "fixed.onnx", "-d", "8").stdout).toContain("float32[8,2]");

  const refused = cli(folder, "setdim", "in.onnx", "out.onnx", "-i", "1", "-d", "5");
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("'project'") });
  expect(existsSync(join(folder, "out.onnx"))).toBe(false);
});
