// Importing onnx takes most of a second, so a test file starts one Python, which forks for each piece of code.
import { execFileSync, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, readSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { toolchain } from "../../scripts/lib/toolchain.mjs";

/** Named pipes, since Node cannot wait for a child's own pipes synchronously. The child ends when this process does. */
function startPython(folder: string): { requests: number; replies: number } {
  const paths = ["requests", "replies"].map((name) => join(folder, name)) as [string, string];
  execFileSync("mkfifo", paths);
  // Opening a pipe for both reading and writing does not wait for its other end.
  const [requests, childOutput] = paths.map((path) => openSync(path, "r+")) as [number, number];
  const [childInput, replies] = paths.map((path) => openSync(path, "r")) as [number, number];
  spawn(toolchain.python, [fileURLToPath(new URL("fork_python.py", import.meta.url))], {
    env: { ...process.env, OMP_NUM_THREADS: "1" },
    stdio: [childInput, childOutput, "inherit"],
  }).unref();
  closeSync(childInput);
  closeSync(childOutput);
  return { requests, replies };
}

let pipes: ReturnType<typeof startPython> | undefined;

/** Runs Python code in a process of its own, with `sys`, `onnx` and `numpy as np` imported, and gives what it prints. */
export function python(code: string, { cwd = ".", input }: { cwd?: string; input?: Uint8Array } = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "onnxsmith-python-"));
  try {
    pipes ??= startPython(folder);
    writeFileSync(join(folder, "code"), code);
    writeFileSync(join(folder, "stdin"), input ?? "");
    writeSync(pipes.requests, `${JSON.stringify([folder, cwd])}\n`);
    const reply = Buffer.alloc(16);
    const status = reply.toString("utf8", 0, readSync(pipes.replies, reply)).trim();
    if (status === "") throw new Error("Python has ended.");
    if (status !== "0") throw new Error(`Python failed (${status}): ${readFileSync(join(folder, "stderr"), "utf8")}`);
    return readFileSync(join(folder, "stdout"), "utf8");
  } finally {
    rmSync(folder, { recursive: true });
  }
}
