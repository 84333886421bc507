// Kills, full disks and Ctrl-C in the middle of writing, and what a terminal shows meanwhile.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { openModel } from "onnxsmith";
import { beforeEach, expect, test } from "vitest";
import { caps, cli, cliPath, type Finished, nodeAfter } from "../support/cli.js";
import { python } from "../support/judges.js";
import { writeSparseModel } from "../support/large.js";
import { closeAfterTest, temporaryFolder } from "../support/models.js";

let folder: string;

beforeEach(() => {
  folder = temporaryFolder();
  // Two weights of 512 KiB, which take two writes each.
  writeSparseModel(folder, 2, 2 ** 17);
});

/** Runs the command, and `fault` just before its `count`th call of a function of node:fs. */
function withFault(call: string, count: number, fault: string, ...args: string[]): Finished {
  const code = `import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    const real = fs.${call};
    let calls = 0;
    fs.${call} = (...args) => {
      if (++calls === ${count}) { ${fault} }
      return real(...args);
    };
    syncBuiltinESMExports();`;
  return nodeAfter(":", folder, "--import", `data:text/javascript,${encodeURIComponent(code)}`, cliPath, ...args);
}

const fullDisk = 'throw Object.assign(new Error(), { code: "ENOSPC" })';
const send = (signal: string): string => `process.kill(process.pid, "${signal}")`;

function filesIn(path: string): Record<string, string> {
  return Object.fromEntries(readdirSync(path).map((name) => [name, readFileSync(join(path, name), "latin1")]));
}

async function contentOf(name: string): Promise<string> {
  return Buffer.from(await closeAfterTest(await openModel(join(folder, name))).toBytes()).toString("latin1");
}

// It moves the second weight in the data file, so that neither model fits the other's data.
const edit = (from: string, to: string): string[] => ["extract", from, to, "--inputs", "t1", "--outputs", "t2"];

test.each([
  ["in the data file", "writeSync", 2, "old"],
  ["in the model file", "writeSync", 3, "old"],
  ["before the rename", "renameSync", 1, "old"],
  ["after the rename", "rmSync", 1, "new"],
])("a kill %s leaves a model and data that match", async (_, call, count, left) => {
  cli(folder, "sort-nodes", "large.onnx", "model.onnx");
  cli(folder, ...edit("model.onnx", "new.onnx"));
  const expected = await contentOf(left === "old" ? "model.onnx" : "new.onnx");
  expect(withFault(call, count, send("SIGKILL"), ...edit("model.onnx", "model.onnx")).status).toBeNull();
  expect((await contentOf("model.onnx")) === expected).toBe(true);
});

test.each([
  ["in the data file", "writeSync", 2],
  ["in the model file", "writeSync", 3],
  ["at the flush", "fsyncSync", 2],
  ["at the rename", "renameSync", 1],
])("a disk that is full %s leaves the folder as it was", (_, call, count) => {
  cli(folder, "sort-nodes", "large.onnx", "model.onnx");
  const before = filesIn(folder);
  const { status, stderr } = withFault(call, count, fullDisk, ...edit("model.onnx", "model.onnx"));
  expect([status, stderr]).toEqual([1, expect.stringContaining("the disk is full")]);
  expect(filesIn(folder)).toEqual(before);
});

test.each(["--single-file", "--external-data"])("so does a write that the system cuts short, with %s", (form) => {
  cli(folder, "sort-nodes", "large.onnx", "out.onnx", form);
  const before = filesIn(folder);
  const done = nodeAfter("trap '' XFSZ; ulimit -f 300", folder, cliPath, ...edit("large.onnx", "out.onnx"), form);
  expect([done.status, done.stderr]).toEqual([1, expect.stringContaining("Cannot write")]);
  expect(filesIn(folder)).toEqual(before);
});

test("a split that fails at its last part leaves the earlier split, or no folder", () => {
  const split = (to: string): string[] => ["split", "large.onnx", to, "--at", "t1"];
  cli(folder, ...split("parts"), "--single-file");
  const before = filesIn(join(folder, "parts"));
  expect(withFault("fsyncSync", 4, fullDisk, ...split("parts")).stderr).toContain("part-2.onnx': the disk is full");
  expect(filesIn(join(folder, "parts"))).toEqual(before);
  expect(withFault("writeSync", 5, fullDisk, ...split("new/parts")).status).toBe(1);
  expect(readdirSync(folder).sort()).toEqual(["large.data", "large.onnx", "parts"]);
});

test.each([
  ["sort-nodes", "large.onnx", "out.onnx"],
  ["convert", "large.onnx", "out.json"],
  ["split", "large.onnx", "parts", "--at", "t1"],
  ["get-constant", "large.onnx", "w0", "--out", "w0.json"],
])("Ctrl-C ends %s, and removes what it had written", (...args) => {
  writeSparseModel(folder, 2, 2 ** 25);
  const { status, stderr } = withFault("writeSync", 1, send("SIGINT"), ...args);
  expect([status, stderr]).toEqual([1, expect.stringContaining("Cancelled")]);
  expect(readdirSync(folder).sort()).toEqual(["large.data", "large.onnx"]);
});

test("a streamed result waits for a slow pipe, and ends with one that closes", () => {
  const print = (reader: string): Finished =>
    nodeAfter(`${caps}; exec > >(${reader})`, folder, cliPath, "get-constant", "large.onnx", "w0");
  expect(JSON.parse(print("sleep 2; cat").stdout)).toHaveLength(2 ** 17);
  writeSparseModel(folder, 1, 2 ** 31);
  expect(print("head -c 1")).toEqual({ status: 0, stdout: "[", stderr: "" });
});

test("progress shows on a terminal and is wiped, and never shows in a pipe", () => {
  // As if the command had been running for a second.
  const late = "const now = performance.now.bind(performance); performance.now = () => now() + 1000";
  const args = ["--import", `data:text/javascript,${late}`, cliPath, "sort-nodes", "large.onnx", "out.onnx"];
  const shown = python("import json, pty; pty.spawn(json.load(sys.stdin))", {
    cwd: folder,
    input: Buffer.from(JSON.stringify([process.execPath, ...args])),
  });
  expect(shown).toMatch(/Working\.\.\..*Writing\.\.\. \d+%/s);
  const remaining = shown.split("\r\n").map((line) => line.split("\r\x1b[K").at(-1));
  expect(remaining.join("\n")).not.toContain("...");
  expect(nodeAfter(":", folder, ...args).stderr).not.toContain("...");
});

test("a hang-up, which comes twice, removes what a save had written", () => {
  writeSparseModel(folder, 2, 2 ** 25);
  const twice = `${send("SIGHUP")}; setImmediate(() => ${send("SIGHUP")})`;
  const { status } = withFault("writeSync", 1, twice, "sort-nodes", "large.onnx", "out.onnx");
  expect([status, readdirSync(folder).sort()]).toEqual([1, ["large.data", "large.onnx"]]);
});

test("a save does not remove a data file that another save has made meanwhile", () => {
  cli(folder, "sort-nodes", "large.onnx", "model.onnx");
  const other = 'fs.rmSync("model.onnx.data"); fs.writeFileSync("model.onnx.data", "of another save")';
  expect(withFault("renameSync", 1, other, ...edit("model.onnx", "model.onnx")).status).toBe(0);
  expect(filesIn(folder)["model.onnx.data"]).toBe("of another save");
});

test.each([
  ["linkSync", 1],
  ["renameSync", 2],
])("a kill at %s, while spread data moves to its names, leaves a model and data that match", async (call, count) => {
  const spread = ["--max-data-size", "512KiB"];
  cli(folder, "sort-nodes", "large.onnx", "model.onnx", ...spread);
  cli(folder, ...edit("model.onnx", "new.onnx"));
  expect(withFault(call, count, send("SIGKILL"), ...edit("model.onnx", "model.onnx"), ...spread).status).toBeNull();
  expect((await contentOf("model.onnx")) === (await contentOf("new.onnx"))).toBe(true);
});
