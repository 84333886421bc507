import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cmakeBuild } from "../../scripts/lib/cmake.mjs";
import { floats, runInOrt } from "../support/judges.js";
import { modelFrom, temporaryFolder } from "../support/models.js";

test("a C++ program links the CMake target and makes a batch dynamic", async () => {
  const program = join(await cmakeBuild("sanitized", ["dynamic_batch"]), "examples/cpp/dynamic_batch");
  const folder = temporaryFolder();
  const model = await modelFrom(
    "g (float[1,2,2] x) => (float[1,4] y) <int64[2] flat = {1, 4}> { y = Reshape(x, flat) }",
  );
  await model.save(join(folder, "in.onnx"));
  execFileSync(program, ["in.onnx", "out.onnx"], { cwd: folder });
  const { y } = await runInOrt(readFileSync(join(folder, "out.onnx")), { x: floats([3, 2, 2]) });
  expect(y!.dims).toEqual([3, 4]);
});
