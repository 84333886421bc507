import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { expectBatched, installPackage, type Project, tool, writeClassifier } from "./installed.js";

let project: Project;

beforeAll(async () => {
  project = installPackage();
  await writeClassifier(project);
  return () => project.remove();
});

describe("the tarball", () => {
  test("brings no other package, and stays under 15 MB", () => {
    expect(readdirSync(join(project.folder, "node_modules")).filter((name) => !name.startsWith("."))).toEqual([
      "onnxsmith",
    ]);
    expect(statSync(project.tarball).size).toBeLessThan(15e6);
  });

  test("passes publint", () => {
    expect(project.run(tool("publint"), "run", project.tarball, "--strict")).toContain("All good");
  });

  test("passes are-the-types-wrong", () => {
    expect(
      project.run(tool("attw"), project.tarball, "--profile", "esm-only", "--format", "ascii", "--no-definitely-typed"),
    ).toContain("node16 (from ESM): 🟢 (ESM)");
  });

  test("has declarations that compile by themselves", () => {
    const program = `import { openModel, verify } from "onnxsmith";
      const model = await openModel("model.onnx");
      export const ok: boolean = (await verify(model, [model], { inputs: await model.run() })).ok;
      // @ts-expect-error: a typed package refuses a misspelt argument.
      await model.renameValue({ form: "x", to: "y" });`;
    writeFileSync(join(project.folder, "typed.ts"), program);
    expect(
      project.run(tool("tsc"), "--noEmit", "--strict", "--module", "nodenext", "--target", "esnext", "typed.ts"),
    ).toBe("");
  });
});

describe("in Node", () => {
  test("the command runs", () => {
    expect(project.run("npx", "--offline", "onnxsmith", "verify", "model.onnx", "model.onnx")).toContain("Verified");
  });

  test("a script imports it", async () => {
    project.run(process.execPath, "dynamic_batch.mjs", "model.onnx", "batched.onnx");
    await expectBatched(join(project.folder, "batched.onnx"));
  });

  test("CommonJS loads it", () => {
    expect(project.run(process.execPath, "commonjs.cjs", "model.onnx")).toBe("3 nodes\ny: [1,3]\nhalf: [1,3]\n");
  });
});
