// Each row of docs/limits.md, under caps on memory and processor time. Large files are sparse.
import { readdirSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { cappedCli, caps, cliPath, nodeAfter } from "../support/cli.js";
import { field, fieldHead, modelBytes, writeSparseModel } from "../support/large.js";
import { GREY, jpegOfBlocks, png, wav } from "../support/media.js";
import { modelFrom, temporaryFolder } from "../support/models.js";

let folder: string;

beforeEach(() => void (folder = temporaryFolder()));

/** Writes `head`, and then that many zeros. */
function write(name: string, head: string | Buffer, zeros = 0): void {
  writeFileSync(join(folder, name), head);
  truncateSync(join(folder, name), head.length + zeros);
}

function expectLimit(words: string, ...args: string[]): void {
  const before = readdirSync(folder);
  // Only then does the command print an error's code.
  const { status, stderr } = nodeAfter(`${caps}; export ONNXSMITH_DEBUG=1`, folder, ...args);
  expect(stderr).toContain(words);
  expect(stderr).toContain("code: 'LIMIT'");
  expect([status, readdirSync(folder)]).toEqual([1, before]);
}

test("weights have no limit", () => {
  writeSparseModel(folder, 20, 2 ** 28);
  const done = cappedCli(folder, "rename-value", "large.onnx", "out.onnx", "--from", "t0", "--to", "x", "--keep-data");
  expect(done.status, done.stderr).toBe(0);
});

test("one file past 2 GB", () => {
  writeSparseModel(folder, 8, 2 ** 26);
  expectLimit("past 2 GB", cliPath, "sort-nodes", "large.onnx", "out.onnx", "--single-file");
});

test("a graph past 512 MiB", () => {
  write("in.onnx", Buffer.concat([field(1, 9), fieldHead(6, 2 ** 29 + 1)]), 2 ** 29 + 1);
  expectLimit("512 MiB", cliPath, "info", "in.onnx");
});

test.each([1_000_001, 5_000_000])("%i nodes", (count) => {
  write("in.onnx", modelBytes(Buffer.alloc(2 * count, field(1, ""))));
  expectLimit("more than 1000000 nodes", cliPath, "clean", "in.onnx", "out.onnx");
});

test.each([33, 3000])("subgraphs %i deep", (depth) => {
  let graph: Buffer = Buffer.alloc(0);
  for (let level = 0; level < depth; level++) graph = field(1, field(5, field(6, graph)));
  write("in.onnx", modelBytes(graph));
  expectLimit("nest more than 32", cliPath, "clean", "in.onnx", "out.onnx");
});

test("65 axes are refused in an argument, and are a problem in a model", () => {
  const ones = Array<number>(65).fill(1);
  writeSparseModel(folder, 1, 4);
  expectLimit("64 axes", cliPath, "set-shapes", "large.onnx", "out.onnx", "--inputs", `t0=${ones.join("x")}`);
  const tensor = field(5, ...ones.map((size) => field(1, size)), field(2, 1), field(8, "w"), field(9, "1234"));
  write("in.onnx", modelBytes(tensor));
  expect(cappedCli(folder, "check", "in.onnx").stdout).toMatch(/BAD_TENSOR.*64 axes/);
});

test("deep JSON", () => {
  writeSparseModel(folder, 1, 4);
  write("deep.json", "[".repeat(1_000_000));
  expectLimit("nests over 256", cliPath, "apply", "large.onnx", "out.onnx", "--recipe", "deep.json");
  expectLimit("nests over 256", cliPath, "split", "large.onnx", "parts", "--plan", "deep.json");
  write("model.json", `{"graph": ${'{"node": [{"attribute": [{"g": '.repeat(100_000)}`);
  expectLimit("nest", cliPath, "info", "model.json");
});

test("a recipe or a plan past 256 MiB", () => {
  writeSparseModel(folder, 1, 4);
  write("long.json", "{", 2 ** 28);
  expectLimit("256 MiB", cliPath, "apply", "large.onnx", "out.onnx", "--recipe", "long.json");
  expectLimit("256 MiB", cliPath, "split", "large.onnx", "parts", "--plan", "long.json");
});

test("a tensor past 1 GiB in one piece", () => {
  writeSparseModel(folder, 1, 2 ** 28 + 1);
  const script = `import { openModel } from "${new URL("../../dist/node.js", import.meta.url).href}";
    await (await openModel("large.onnx")).getConstant({ name: "w0" });`;
  expectLimit("in memory at once", "--input-type=module", "-e", script);
});

test("ONNX text past 1 GiB", () => {
  write("in.onnxtxt", "<ir_version: 9>".padEnd(1000), 2 ** 30);
  expectLimit("the limit for ONNX text", cliPath, "info", "in.onnxtxt");
});

test("weights past 3.5 GiB are neither run nor called verified", () => {
  writeSparseModel(folder, 3585, 2 ** 18);
  expectLimit("too large to run: its weights", cliPath, "run", "large.onnx");
  expect(cappedCli(folder, "verify", "large.onnx", "large.onnx")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^Could not verify.*too large to run: its weights/) as string,
  });
});

test("an input file past 2 GiB", () => {
  writeSparseModel(folder, 1, 4);
  write("in.npz", "PK", 2 ** 31);
  expectLimit("2048 MiB", cliPath, "run", "large.onnx", "--inputs", "in.npz");
});

test("samples that are too large", async () => {
  const text = "g (float[1,3,H,W] picture, float[1,T] audio) => (float[1,T] y) { y = Neg(audio) }";
  await (await modelFrom(text)).save(join(folder, "in.onnx"));
  const photo = jpegOfBlocks([[0]], 1);
  const frame = photo.indexOf(Buffer.of(0xff, 0xc0));
  writeFileSync(join(folder, "wide.jpg"), photo.fill(0xf0, frame + 5, frame + 9));
  writeFileSync(join(folder, "wide.png"), png({ width: 2e8, type: GREY, rows: [[0]] }));
  writeFileSync(join(folder, "long.wav"), wav({ format: 1, bits: 8, rate: 1, data: new Uint8Array(9000) }));
  write("large.npz", "PK", 2 ** 31);
  const refusals = {
    "wide.jpg": "million pixels",
    "wide.png": "million pixels",
    "long.wav": "frames",
    "large.npz": "2 GiB",
  };
  for (const [file, words] of Object.entries(refusals))
    expectLimit(words, cliPath, "run", "in.onnx", "--samples", file);
});

test("a constant too large to fold is left as it is", async () => {
  const model = await modelFrom(`g (float[1] x) => (float[100000,100000] y) <int64[2] size = {100000, 100000}> {
    zeros = ConstantOfShape(size)  y = Add(x, zeros) }`);
  await model.save(join(folder, "in.onnx"));
  expect(cappedCli(folder, "simplify", "in.onnx", "out.onnx").status).toBe(0);
  expect(statSync(join(folder, "out.onnx")).size).toBeLessThan(1000);
});
