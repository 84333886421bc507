import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, truncateSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, cliPath } from "../support/cli.js";
import { field, fieldHead, modelBytes, writeSparseModel } from "../support/large.js";
import { modelFrom, temporaryFolder, weight } from "../support/models.js";

/** Runs the command after the shell's `ulimit` settings. */
function limited(folder: string, limits: string, ...args: string[]) {
  return spawnSync("bash", ["-c", `${limits}; exec "$@"`, "-", process.execPath, cliPath, ...args], {
    cwd: folder,
    encoding: "utf8",
  });
}

/** 600 MB of writable memory, of which Node itself takes a share, and 20 seconds of processor time. */
const capped = "ulimit -d 600000 -t 20";

function nestedGraphs(depth: number): Buffer {
  let graph: Buffer = Buffer.alloc(0);
  for (let level = 0; level < depth; level++) graph = field(1, field(5, field(6, graph)));
  return modelBytes(graph);
}

test.each([
  ["an empty file", Buffer.alloc(0), "empty"],
  ["a cut-off download", modelBytes(field(10, "x".repeat(5000))).subarray(0, 3000), "truncated"],
  ["a Git LFS pointer", Buffer.from("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"), "LFS"],
  ["a web page", Buffer.from("\ufeff\n<!DOCTYPE html><html></html>"), "HTML"],
  ["a zip", Buffer.from("PK\x03\x04rest"), "zip"],
  ["prose", Buffer.from("Entry not found"), "not an ONNX model"],
  ["subgraphs 33 deep", nestedGraphs(33), "nest more than 32"],
  ["subgraphs 3,000 deep", nestedGraphs(3000), "nest more than 32"],
  ["five million nodes", modelBytes(Buffer.alloc(10_000_000, field(1, ""))), "more than 1000000 nodes"],
])("%s is refused plainly, within caps on memory and time", (_, bytes, cause) => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "in.onnx"), bytes);
  const done = limited(folder, capped, "clean", "in.onnx", "out.onnx");
  expect(done).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  expect(readdirSync(folder)).toEqual(["in.onnx"]);
});

test("a graph past the size limit is refused before it is read", () => {
  const folder = temporaryFolder();
  const head = Buffer.concat([field(1, 9), fieldHead(6, 2 ** 30)]);
  writeFileSync(join(folder, "in.onnx"), head);
  truncateSync(join(folder, "in.onnx"), head.length + 2 ** 30);
  expect(limited(folder, capped, "info", "in.onnx")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("512 MiB"),
  });
});

test("deep JSON is refused within the caps", () => {
  const folder = temporaryFolder();
  writeSparseModel(folder, 1, 2 ** 29);
  writeFileSync(join(folder, "recipe.json"), "[".repeat(1_000_000));
  const deep = limited(folder, capped, "apply", "large.onnx", "out.onnx", "--recipe", "recipe.json");
  expect(deep).toMatchObject({ status: 1, stderr: expect.stringContaining("nests over 256") });
});

test("a constant too large to fold is left as it is, within the caps", async () => {
  const folder = temporaryFolder();
  const model = await modelFrom(`g (float[1] x) => (float[100000,100000] y) <int64[2] size = {100000, 100000}> {
    zeros = ConstantOfShape(size)  y = Add(x, zeros) }`);
  await model.save(join(folder, "in.onnx"));
  expect(limited(folder, capped, "simplify", "in.onnx", "out.onnx").status).toBe(0);
  expect(readFileSync(join(folder, "out.onnx")).length).toBeLessThan(1000);
});

async function earlierWork(folder: string): Promise<() => Buffer[]> {
  const model = await modelFrom(`g (float[400] x) => (float[400] y) <${weight("w", [400])}> { y = Add(x, w) }`);
  await model.save(join(folder, "out.onnx"), { form: "external" });
  return () => ["out.onnx", "out.onnx.data"].map((name) => readFileSync(join(folder, name)));
}

test("a write that fails part-way leaves the old model and its data, and nothing else", async () => {
  const folder = temporaryFolder();
  const current = await earlierWork(folder);
  const before = current();
  writeSparseModel(folder, 4, 2 ** 20);
  // A cap on file size fails a write just as a full disk does.
  const done = limited(folder, "trap '' XFSZ; ulimit -f 2000", "sort-nodes", "large.onnx", "out.onnx");
  expect(done).toMatchObject({ status: 1, stderr: expect.stringContaining("Cannot write") });
  expect(current()).toEqual(before);
  expect(readdirSync(folder).sort()).toEqual(["large.data", "large.onnx", "out.onnx", "out.onnx.data"]);
});

test("a kill in the middle of a save leaves the old model and its data", async () => {
  const folder = temporaryFolder();
  const current = await earlierWork(folder);
  const before = current();
  writeSparseModel(folder, 2000, 2 ** 20);
  const child = spawn(process.execPath, [cliPath, "sort-nodes", "large.onnx", "out.onnx"], {
    cwd: folder,
    stdio: "ignore",
  });
  const watcher = watch(folder, (event) => event === "change" && child.kill("SIGKILL"));
  const [, signal] = await once(child, "exit");
  watcher.close();
  expect(signal).toBe("SIGKILL");
  expect(current()).toEqual(before);
});

test("wrong usage is status 2, a dry run writes nothing, and --json reports", async () => {
  const folder = temporaryFolder();
  await earlierWork(folder);
  expect(cli(folder, "rename-value", "out.onnx", "new.onnx", "--from", "x").status).toBe(2);
  expect(cli(folder, "rename-vlaue")).toMatchObject({ status: 2, stderr: expect.stringContaining("rename-value") });
  const done = cli(folder, "rename-value", "out.onnx", "new.onnx", "--from", "x", "--to", "z", "--dry-run", "--json");
  expect(JSON.parse(done.stdout)).toMatchObject({
    steps: [{ op: "renameValue", changes: ["Renamed 'x' to 'z'."] }],
    files: [],
  });
  expect(readdirSync(folder).sort()).toEqual(["out.onnx", "out.onnx.data"]);
});

test("const prints floats as sed4onnx does, with every digit", () => {
  const convert = (text: string, mode: string) =>
    cli(".", "const", "-cs", text, "-d", "float32", "-m", mode).stdout.trim();
  expect(convert(convert("(1, 2.5, 1e-5, -0.123456791, nan, -inf)", "encode"), "decode")).toBe(
    "[1.,2.5,1.e-05,-0.12345679,nan,-inf]",
  );
});
