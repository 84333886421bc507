// The package with ONNXSMITH_NATIVE set. scripts/test-native.mjs runs all of tests/api that way.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { expect, onTestFinished, test, vi } from "vitest";
import { closeAfterTest, modelFrom, temporaryFolder } from "../support/models.js";
import { bareEnvironment, program } from "./built.js";

test("a program that is missing or dies gives a plain error, and loses no edit", async () => {
  const bytes = await (await modelFrom("g (float[4] x) => (float[4] y) { a = Neg(x) y = Relu(a) }")).toBytes();
  const folder = temporaryFolder();
  const launcher = join(folder, "launcher");
  vi.stubEnv("ONNXSMITH_NATIVE", launcher);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(openModel(bytes)).rejects.toMatchObject({
    code: "MODULE_UNAVAILABLE",
    message: expect.stringContaining(launcher),
  });

  writeFileSync(launcher, `#!/bin/sh\necho $$ >"${folder}/pid"\nexec "${program}" "$@"\n`, { mode: 0o755 });
  const [model, other] = [closeAfterTest(await openModel(bytes)), closeAfterTest(await openModel(bytes))];
  await model.renameValue({ from: "a", to: "kept" });
  await other.renameValue({ from: "a", to: "kept" });
  const write = (): void => void process.kill(Number(readFileSync(join(folder, "pid"), "utf8")), "SIGKILL");
  await expect(model.query("writeText", { format: "json" }, { write })).rejects.toMatchObject({ code: "CRASHED" });
  expect(await model.toBytes()).toEqual(await other.toBytes());
  expect((await model.history()).position).toBe(1);
});

test("serve refuses input that is not the package's", () => {
  const { status, stderr } = spawnSync(program, ["serve"], {
    input: "Hello, is anyone there?\n",
    env: bareEnvironment,
    encoding: "utf8",
  });
  expect([status, stderr]).toEqual([1, expect.stringContaining("this input is something else")]);
});
