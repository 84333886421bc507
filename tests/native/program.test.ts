// onnxsmith-native beside the package's command: each runs in its own copy of a folder.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openModel, stringifyJson } from "onnxsmith";
import { beforeEach, expect, test, vi } from "vitest";
import { cli, type Finished } from "../support/cli.js";
import { writeSparseModel } from "../support/large.js";
import { closeAfterTest, modelFrom, temporaryFolder, weight } from "../support/models.js";
import { bareEnvironment, native, program } from "./built.js";

const text = `g (float[1,20,20] x) => (float[1,400] y) <int64[2] flat = {1, 400}, ${weight("w", [400])}, ${weight("v", [400], 2)}> {
  a = Reshape(x, flat) b = Identity(a) c = Mul(b, v) y = Add(c, w) }`;
const broken = 'g (float[2] x) => (float[2] y) { y = Relu(a) a = Neg(x) ["\u001b[2J\u009b"] b = Abs(nowhere) }';

let folder: string;
const put = (name: string, content: string | Uint8Array): void => writeFileSync(join(folder, name), content);
const recipeOf = (...steps: object[]): string => stringifyJson({ version: 1, steps });

beforeEach(async () => {
  folder = temporaryFolder();
  const model = await modelFrom(text);
  await model.save(join(folder, "one.onnx"));
  await model.save(join(folder, "two.onnx"), { form: "external" });
  chmodSync(join(folder, "two.onnx"), 0o640);
  const renamed = readFileSync(join(folder, "two.onnx"), "latin1").replaceAll("two.onnx.data", "not.onnx.data");
  put("lost.onnx", Buffer.from(renamed, "latin1"));
  put("broken.onnx", await (await modelFrom(broken)).toBytes());
  put("edit.json", `\ufeff${recipeOf({ op: "setDim" }, { op: "simplify" }, { op: "sortNodes" })}`);
  put("nothing.json", recipeOf());
  put("wrong.json", recipeOf({ op: "sortNodes" }, { op: "renameValue", from: "q", to: "r" }));
  put("harm.json", recipeOf({ op: "setConstant", name: "flat", values: [1, 399] }));
  put("utf16.json", Buffer.from(`\ufeff${recipeOf()}`, "utf16le"));
  put("allowed.txt", "Add\nMul\n");
});

function filesIn(path: string): Record<string, string> {
  const names = readdirSync(path, { recursive: true, encoding: "utf8" });
  const describe = (file: string): string => {
    const stats = statSync(file);
    return stats.isFile() ? `${stats.mode} ${createHash("sha256").update(readFileSync(file)).digest("hex")}` : "folder";
  };
  return Object.fromEntries(names.map((name) => [name, describe(join(path, name))]));
}

/** Both commands must print the same and leave the same files. */
function runBoth(line: string): Finished {
  const copy = temporaryFolder();
  cpSync(folder, copy, { recursive: true, verbatimSymlinks: true });
  const finished = native(folder, ...line.split(" "));
  expect(finished).toEqual(cli(copy, ...line.split(" ")));
  expect(filesIn(folder)).toEqual(filesIn(copy));
  return finished;
}

test.each([
  [0, "info two.onnx"],
  [0, "check one.onnx"],
  [1, "check broken.onnx"],
  [1, "check broken.onnx --json"],
  [1, "check lost.onnx"],
  [1, "check one.onnx --allow-ops allowed.txt --allow Reshape Relu"],
  [1, "info absent.onnx"],
  [1, "info ."],
  [1, "info edit.json"],
  [0, "apply one.onnx out.onnx --recipe nothing.json"],
  [0, "apply one.onnx new/folder/out.onnx --recipe=edit.json --external-data --json"],
  [0, "apply two.onnx two.onnx --recipe edit.json"],
  [0, "apply two.onnx two.onnx --recipe edit.json --single-file"],
  [0, "apply two.onnx out.onnx --recipe edit.json --keep-data"],
  [0, "apply lost.onnx out.onnx --recipe nothing.json"],
  [0, "apply two.onnx out.onnxtxt --recipe edit.json"],
  [0, "apply one.onnx out.onnx --recipe edit.json --dry-run"],
  [0, "apply two.onnx out.onnx --recipe edit.json --max-data-size 2KB"],
  [0, "apply lost.onnx not.onnx --recipe nothing.json --external-data"],
  [0, "apply one.onnx not.onnx --recipe nothing.json --external-data"],
  [0, "apply one.onnx out.onnx --recipe harm.json --force"],
  [1, "apply one.onnx out.onnx --recipe harm.json"],
  [1, "apply one.onnx out.json --recipe harm.json --dry-run"],
  [1, "apply two.onnx two.onnx.data --recipe edit.json"],
  [1, "apply one.onnx two.onnx.data --recipe edit.json"],
  [1, "apply one.onnx edit.json --recipe edit.json"],
  [1, "apply one.onnx out.onnx --recipe edit.json --data-file not.onnx.data"],
  [1, "apply two.onnx new/out.onnx --recipe edit.json --keep-data"],
  [1, "apply one.onnx out.onnx --recipe edit.json --data-file two.onnx.data"],
  [1, "apply one.onnx out.onnx --recipe edit.json --data-file ../out.data"],
  [1, "apply one.onnx one.onnx/out.onnx --recipe edit.json"],
  [1, "apply one.onnx one.onnx --recipe wrong.json"],
  [1, "apply one.onnx out.onnx --recipe utf16.json"],
  [0, "set-shapes one.onnx out.onnx --inputs x=[3, 20, 20]"],
  [0, "set-dim one.onnx out.onnx --dim -1"],
])("status %i: %s", (status, line) => {
  expect(runBoth(line).status).toBe(status);
});

test("info --json gives the same object", () => {
  const [ours, theirs] = [native, cli].map((run) => JSON.parse(run(folder, "info", "two.onnx", "--json").stdout));
  expect(ours).toMatchObject({ nodeCount: 4 });
  expect(ours).toEqual(theirs);
});

test.each([
  ["", "Usage:"],
  ["inof one.onnx", "Did you mean 'info'?"],
  ["info", "missing required argument 'model'"],
  ["info one.onnx two.onnx", "too many arguments"],
  ["info one.onnx --jsno", "Did you mean '--json'?"],
  ["apply one.onnx out.onnx", "required option '--recipe <file>' not specified"],
  ["apply one.onnx out.onnx --recipe", "argument missing"],
  ["apply one.onnx out.onnx --recipe edit.json --recipe nothing.json", "--recipe"],
  ["apply one.onnx out.onnx --recipe edit.json --single-file --keep-data", "--single-file"],
  ["simplify one.onnx out.onnx --verify", "use the onnxsmith command"],
])("wrong usage: '%s'", (line, message) => {
  const before = filesIn(folder);
  const finished = native(folder, ...line.split(" ").filter(Boolean));
  expect(finished).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(filesIn(folder)).toEqual(before);
});

test("a recorded recipe replays with its attachments, and is refused once one has changed", async () => {
  const tail = await modelFrom(`g (float[1,400] y) => (float[1,400] z) <${weight("u", [400], 3)}> { z = Sub(y, u) }`);
  await tail.save(join(folder, "tail.onnx"), { form: "external" });
  const model = closeAfterTest(await openModel(join(folder, "one.onnx")));
  await model.join({ model: "tail.onnx" }, { folder });
  put("join.json", stringifyJson(await model.recipe()));
  expect(readFileSync(join(folder, "join.json"), "utf8")).toContain("sha256");
  expect(runBoth("apply one.onnx out.onnx --recipe join.json").status).toBe(0);
  await tail.renameValue({ from: "u", to: "other" });
  await tail.save(join(folder, "tail.onnx"));
  expect(runBoth("apply one.onnx out.onnx --recipe join.json").stderr).toContain("is not the file");
});

test.each([0, 55, 56, 64, 300_001])("the hash of %i bytes is SHA-256", (length) => {
  const bytes = Buffer.alloc(length, "\xe9 seven", "latin1");
  put("values.npy", bytes);
  put("hashed.json", recipeOf({ op: "setConstant", name: "w", file: { name: "values.npy", sha256: "0".repeat(64) } }));
  const { stderr } = native(folder, "apply", "one.onnx", "out.onnx", "--recipe", "hashed.json");
  expect(stderr).toContain(createHash("sha256").update(bytes).digest("hex"));
});

test("saving over a model keeps the data that a copy reads, and gives spread data its usual names again", () => {
  cpSync(join(folder, "two.onnx"), join(folder, "two.onnx.bak"));
  runBoth("set-dim two.onnx two.onnx --max-data-size 2KB");
  runBoth("simplify two.onnx two.onnx --max-data-size 2KB");
  const left = readdirSync(folder).filter((name) => name.startsWith("two.onnx"));
  expect(left.sort()).toEqual(["", ".bak", ".data", "_data", "_data_1"].map((ending) => `two.onnx${ending}`));
});

test("a data file behind a link out of the folder is not read", () => {
  mkdirSync(join(folder, "inner"));
  cpSync(join(folder, "two.onnx"), join(folder, "inner/two.onnx"));
  symlinkSync("../two.onnx.data", join(folder, "inner/two.onnx.data"));
  expect(runBoth("check inner/two.onnx").stdout).toContain("leads out of the model's folder");
});

test("a write that fails leaves the folder as it was", () => {
  const before = filesIn(folder);
  const line = ["-c", 'ulimit -f 1; exec "$@"', "-", program, "set-dim", "two.onnx", "two.onnx"];
  const { status, stderr } = spawnSync("/bin/sh", line, { cwd: folder, env: bareEnvironment, encoding: "utf8" });
  expect([status, stderr]).toEqual([1, expect.stringContaining("it would pass the largest file size allowed")]);
  expect(filesIn(folder)).toEqual(before);
});

test("Ctrl-C during a save leaves no file", async () => {
  const large = temporaryFolder();
  writeSparseModel(large, 2000, 2 ** 20);
  const child = spawn(program, ["sort-nodes", "large.onnx", "out.onnx"], { cwd: large, env: bareEnvironment });
  const ended = once(child, "exit");
  await vi.waitFor(() => expect(readdirSync(large)).toContain("out.onnx.data"), { timeout: 60_000, interval: 5 });
  child.kill("SIGINT");
  expect(await ended).toEqual([1, null]);
  expect(readdirSync(large).sort()).toEqual(["large.data", "large.onnx"]);
});
