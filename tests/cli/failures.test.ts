import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cappedCli, cli } from "../support/cli.js";
import { field, modelBytes, writeSparseModel } from "../support/large.js";
import { temporaryFolder } from "../support/models.js";

test.each([
  ["an empty file", Buffer.alloc(0), "empty"],
  ["a cut-off download", modelBytes(field(10, "x".repeat(5000))).subarray(0, 3000), "truncated"],
  ["a Git LFS pointer", Buffer.from("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"), "LFS"],
  ["a web page", Buffer.from("\ufeff\n<!DOCTYPE html><html></html>"), "HTML"],
  ["a zip", Buffer.from("PK\x03\x04rest"), "zip"],
  ["prose", Buffer.from("Entry not found"), "not an ONNX model"],
])("%s is refused plainly, within caps on memory and time", (_, bytes, cause) => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "in.onnx"), bytes);
  const done = cappedCli(folder, "clean", "in.onnx", "out.onnx");
  expect(done).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  expect(readdirSync(folder)).toEqual(["in.onnx"]);
});

test("a refused command leaves no new folder, and none of its other files", () => {
  const folder = temporaryFolder();
  writeSparseModel(folder, 1, 4);
  expect(cli(folder, "get-constant", "large.onnx", "t0", "--out", "new/deeper/t0.npy").status).toBe(1);
  expect(cli(folder, "run", "large.onnx", "--out", "y.npz", "--save-inputs", "large.data/x.npz").status).toBe(1);
  expect(readdirSync(folder).sort()).toEqual(["large.data", "large.onnx"]);
});

test("wrong usage is status 2, a dry run writes nothing, and --json reports", () => {
  const folder = temporaryFolder();
  writeSparseModel(folder, 1, 4);
  expect(cli(folder, "rename-value", "large.onnx", "new.onnx", "--from", "t0").status).toBe(2);
  expect(cli(folder, "rename-vlaue")).toMatchObject({ status: 2, stderr: expect.stringContaining("rename-value") });
  const done = cli(
    folder,
    "rename-value",
    "large.onnx",
    "new.onnx",
    "--from",
    "t0",
    "--to",
    "z",
    "--dry-run",
    "--json",
  );
  expect(JSON.parse(done.stdout)).toMatchObject({
    steps: [{ op: "renameValue", changes: ["Renamed 't0' to 'z'."] }],
    files: [],
  });
  expect(readdirSync(folder).sort()).toEqual(["large.data", "large.onnx"]);
});

test("const prints floats as sed4onnx does, with every digit", () => {
  const convert = (text: string, mode: string) =>
    cli(".", "const", "-cs", text, "-d", "float32", "-m", mode).stdout.trim();
  expect(convert(convert("(1, 2.5, 1e-5, -0.123456791, nan, -inf)", "encode"), "decode")).toBe(
    "[1.,2.5,1.e-05,-0.12345679,nan,-inf]",
  );
});
