import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../scripts/lib/shell.mjs";
import { toolchain } from "../../scripts/lib/toolchain.mjs";
import { floats, runInOrt } from "../support/judges.js";
import { modelFrom, temporaryFolder } from "../support/models.js";
import { buildFolder } from "./built.js";

test("a project in another folder finds the installed package, even after it has moved", async () => {
  const folder = temporaryFolder();
  const run = (program: string, ...args: string[]): string =>
    execFileSync(program, args, { cwd: folder, env: toolchain.env, encoding: "utf8" });
  const cmake = toolchain.tool("cmake");
  run(cmake, "--install", buildFolder, "--prefix", "first");
  const prefix = join(folder, "moved");
  renameSync(join(folder, "first"), prefix);
  const config = join(prefix, "lib/cmake/onnxsmith");
  const configText = readdirSync(config).map((file) => readFileSync(join(config, file), "utf8"));
  for (const place of [root, toolchain.folder]) expect(configText.join()).not.toContain(place);

  cpSync(join(root, "examples/cpp"), join(folder, "example"), { recursive: true });
  const settings = [`-DCMAKE_PREFIX_PATH=${prefix}`, "-DCMAKE_REQUIRE_FIND_PACKAGE_onnxsmith=ON"];
  const compiler = `-DCMAKE_CXX_COMPILER=${process.env.CXX ?? toolchain.tool("clang++")}`;
  run(cmake, "-S", "example", "-B", "build", "-G", "Ninja", compiler, ...settings);
  run(cmake, "--build", "build");

  const text = "g (float[1,2,2] x) => (float[1,4] y) <int64[2] flat = {1, 4}> { y = Reshape(x, flat) }";
  await (await modelFrom(text)).save(join(folder, "in.onnx"));
  run(join(folder, "build/dynamic_batch"), "in.onnx", "out.onnx");
  const { y } = await runInOrt(readFileSync(join(folder, "out.onnx")), { x: floats([3, 2, 2]) });
  expect(y!.dims).toEqual([3, 4]);
  expect(run(join(prefix, "bin/onnxsmith-native"), "check", "out.onnx")).toBe("No problems found.\n");
});
